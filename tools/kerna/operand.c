#include "operand.h"

#include "fail.h"
#include "formats.h"
#include "gzip.h"
#include "matrix_market.h"
#include "npy.h"
#include "scipy_npz.h"
#include "spec.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The first byte chooses a file's reader, since a pipe has no name to go by. The reader checks the rest. */
enum { NPY_START = 0x93, ZIP_START = 'P', GZIP_START = 0x1F };

static void load_npy(FILE *file, const char *path, const operand *o, array *array) {
    npy_read_layout(file, path, array);
    if (!o->layout_only) npy_load_elements(file, path, o->context, array);
}

static array load_member(npz archive, const char *name, const operand *o) {
    return o->layout_only ? npz_read_layout(archive, name) : npz_read(archive, name, o->context);
}

/* The member that has the input's name, or else the only one. */
static array load_implied_member(npz archive, const operand *o) {
    if (npz_has(archive, o->name)) return load_member(archive, o->name, o);
    size_t count = 0;
    char *names = npz_list(archive, &count);
    if (count == 0 && !npz_is_empty(archive)) refuse_format(o->text);
    if (count != 1)
        fail("%s: it has no member '%s'; choose one with %s=%s:MEMBER; its members: %s", archive.path,
             o->name, o->name, o->text, names);
    array member = load_member(archive, names, o);
    free(names);
    return member;
}

static void read_zip_magic(FILE *file, const char *path) {
    char start[4];
    size_t got = fread(start, 1, sizeof start, file);
    bool has_members = memcmp(start, "PK\3\4", got) == 0, is_empty = memcmp(start, "PK\5\6", got) == 0;
    if (!has_members && !is_empty) refuse_format(path);
}

static void load_npz(FILE *file, const char *path, const operand *o, array *array) {
    read_zip_magic(file, path);
    if (fseeko(file, 0, SEEK_SET) != 0)
        fail("%s: an .npz archive cannot be read from a pipe, or from within gzip", path);
    npz archive = npz_open(file == stdin ? "/dev/stdin" : path);
    if (scipy_npz_is_matrix(archive))
        scipy_npz_read(archive, o->context, array);
    else
        *array = load_implied_member(archive, o);
    npz_close(archive);
}

static int peek(FILE *file, const char *path) {
    int first = getc(file);
    if (ferror(file)) fail("cannot read %s: %m", path);
    if (first == EOF) fail("%s: the file is empty", path);
    return ungetc(first, file);
}

static void load_uncompressed(FILE *file, const operand *o, array *array) {
    switch (peek(file, o->text)) {
    case NPY_START: load_npy(file, o->text, o, array); break;
    case ZIP_START: load_npz(file, o->text, o, array); break;
    default: matrix_market_read(file, o->text, o->context, array);
    }
}

static void load_gzip(FILE *file, const operand *o, array *array) {
    FILE *contents = gzip_reader(file, o->text);
    load_uncompressed(contents, o, array);
    /* The checksum is tested on meeting the end, which a .npy file's reader stops short of. */
    while (!o->layout_only && getc_unlocked(contents) != EOF) continue;
    fclose(contents);
}

static void load_stream(FILE *file, const operand *o, array *array) {
    (peek(file, o->text) == GZIP_START ? load_gzip : load_uncompressed)(file, o, array);
}

static FILE *open_file(const char *path) {
    FILE *file = fopen(path, "rb");
    if (!file && errno == ENOENT && !is_file_name(path))
        fail("'%s' is not a file, a number or a spec such as float32[3,4]", path);
    if (!file) fail("cannot open %s: %m", path);
    return file;
}

/* The colon of FILE.npz:MEMBER, or NULL. A file that has the whole text as its name comes first. */
static const char *member_colon(const char *text) {
    const char *extension = strcasestr(text, ".npz:");
    return extension && access(text, F_OK) != 0 ? strchr(extension, ':') : NULL;
}

static void load_named_member(const operand *o, const char *colon, array *array) {
    char *path = format_text("%.*s", (int)(colon - o->text), o->text);
    FILE *file = open_file(path);
    read_zip_magic(file, path);
    fclose(file);
    npz archive = npz_open(path);
    *array = load_member(archive, colon + 1, o);
    npz_close(archive);
    free(path);
}

void operand_load(const operand *operand, array *array) {
    const char *text = operand->text, *colon = member_colon(text);
    bool is_number = !strchr(text, '[') && spec_parse(text, operand->context, array);
    if (is_number) return;
    if (colon) {
        load_named_member(operand, colon, array);
    } else if (spec_is_meant(text)) {
        spec_parse(text, operand->context, array);
        filling filling = {operand->seed, spec_values(text, array->dtype, operand->index_bound),
                           operand->longest_line};
        if (!operand->layout_only) spec_fill(array, operand->context, text, filling);
    } else if (strcmp(text, "-") == 0) {
        load_stream(stdin, operand, array);
    } else {
        FILE *file = open_file(text);
        load_stream(file, operand, array);
        fclose(file);
    }
}
