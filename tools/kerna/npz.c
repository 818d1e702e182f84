#include "npz.h"

#include "fail.h"
#include "npy.h"

#include <stdlib.h>
#include <string.h>
#include <zip.h>

npz npz_open(const char *path) {
    int code = 0;
    zip_t *zip = zip_open(path, ZIP_RDONLY, &code);
    if (zip) return (npz){zip, path};
    zip_error_t error;
    zip_error_init_with_code(&error, code);
    fail("%s: a truncated or damaged .npz archive: %s", path, zip_error_strerror(&error));
}

void npz_close(npz archive) {
    zip_discard(archive.zip);
}

static zip_int64_t locate(npz archive, const char *name) {
    char *file_name = format_text("%s.npy", name);
    zip_int64_t index = zip_name_locate(archive.zip, file_name, 0);
    free(file_name);
    return index;
}

bool npz_is_empty(npz archive) {
    return zip_get_num_entries(archive.zip, 0) == 0;
}

bool npz_has(npz archive, const char *name) {
    return locate(archive, name) >= 0;
}

char *npz_list(npz archive, size_t *count) {
    char *list = NULL;
    *count = 0;
    for (zip_int64_t i = 0; i < zip_get_num_entries(archive.zip, 0); i++) {
        const char *file_name = zip_get_name(archive.zip, i, 0);
        const char *dot = file_name ? strrchr(file_name, '.') : NULL;
        if (!dot || strcmp(dot, ".npy") != 0) continue;
        char *name = format_text("%.*s", (int)(dot - file_name), file_name);
        list = list_with(list, (*count)++, name);
        free(name);
    }
    return list ? list : format_text("none");
}

/* A member, open as a stream. It stays where it is until closed. */
typedef struct member {
    char *path; /* for messages */
    zip_file_t *source;
    uint64_t size; /* once unpacked */
    FILE *file;
} member;

static ssize_t read_member(void *cookie, char *bytes, size_t count) {
    const member *m = cookie;
    zip_int64_t got = zip_fread(m->source, bytes, count);
    if (got < 0) fail("%s: damaged: %s", m->path, zip_file_strerror(m->source));
    return got;
}

static void open_member(npz archive, const char *name, member *m) {
    zip_int64_t index = locate(archive, name);
    if (index < 0)
        fail("%s: it has no member '%s'; its members: %s", archive.path, name,
             npz_list(archive, &(size_t){0}));
    *m = (member){format_text("%s:%s", archive.path, name), zip_fopen_index(archive.zip, index, 0)};
    zip_stat_t status;
    if (!m->source || zip_stat_index(archive.zip, index, 0, &status) != 0)
        fail("cannot read %s: %s", m->path, zip_strerror(archive.zip));
    m->size = status.size;
    m->file = fopencookie(m, "r", (cookie_io_functions_t){.read = read_member});
    if (!m->file) fail("cannot read %s: %m", m->path);
}

static void close_member(member *m) {
    getc(m->file); /* the checksum is tested on meeting the end */
    fclose(m->file);
    zip_fclose(m->source);
    free(m->path);
}

array npz_read_layout(npz archive, const char *name) {
    member m;
    array array = {0};
    open_member(archive, name, &m);
    npy_read_sized_layout(m.file, m.path, m.size, &array);
    close_member(&m);
    return array;
}

void npz_load_elements(npz archive, const char *name, kerna_context *context, array *array) {
    member m;
    open_member(archive, name, &m);
    npy_read_layout(m.file, m.path, &(struct array){0});
    npy_load_elements(m.file, m.path, context, array);
    close_member(&m);
}

array npz_read(npz archive, const char *name, kerna_context *context) {
    array array = npz_read_layout(archive, name);
    npz_load_elements(archive, name, context, &array);
    return array;
}

bool npz_read_text(npz archive, const char *name, char *text, size_t size) {
    member m;
    open_member(archive, name, &m);
    bool is_text = npy_read_text(m.file, m.path, text, size);
    close_member(&m);
    return is_text;
}

/* Returns its header, which the archive needs until it is closed. */
static char *add_member(zip_t *zip, const npz_member *member) {
    enum { START_OF_1980 = 1 << 5 | 1 }; /* the earliest date, so that the same result gives the same bytes */
    size_t length = 0;
    char *header = member->text ? npy_text_start(member->text, &length) : npy_start(&member->array, &length);
    zip_buffer_fragment_t parts[] = {
        {(zip_uint8_t *)header, length},
        {(zip_uint8_t *)(member->text ? member->text : member->array.data),
         member->text ? strlen(member->text) : (size_t)array_bytes(&member->array)},
    };
    char *name = format_text("%s.npy", member->name);
    zip_source_t *source = zip_source_buffer_fragment(zip, parts, parts[1].length ? 2 : 1, 0);
    zip_int64_t index = source ? zip_file_add(zip, name, source, ZIP_FL_ENC_UTF_8) : -1;
    if (index < 0 || zip_set_file_compression(zip, index, ZIP_CM_STORE, 0) != 0 ||
        zip_file_set_dostime(zip, index, 0, START_OF_1980, 0) != 0)
        fail("cannot add %s to an archive: %s", name, zip_strerror(zip));
    free(name);
    return header;
}

static bool copy_out(zip_source_t *source, FILE *file) {
    char bytes[1 << 16];
    zip_int64_t got = zip_source_open(source);
    while (got >= 0 && (got = zip_source_read(source, bytes, sizeof bytes)) > 0)
        if (fwrite(bytes, 1, got, file) != (size_t)got) return false;
    return got == 0;
}

/* The archive is put together in memory, since that needs seeks and the file may be a pipe. */
bool npz_write(FILE *file, const npz_member *members, size_t count) {
    zip_source_t *memory = zip_source_buffer_create(NULL, 0, 0, NULL);
    zip_t *zip = memory ? zip_open_from_source(memory, ZIP_TRUNCATE, NULL) : NULL;
    if (!zip) fail("out of memory");
    zip_source_keep(memory);
    char **headers = (char **)allocate(count, sizeof *headers);
    for (size_t i = 0; i < count; i++) headers[i] = add_member(zip, &members[i]);
    if (zip_close(zip) != 0) fail("cannot make an archive: %s", zip_strerror(zip));
    for (size_t i = 0; i < count; i++) free(headers[i]);
    free((void *)headers);
    bool written = copy_out(memory, file);
    zip_source_free(memory);
    return written;
}
