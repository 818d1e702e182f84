#include "npy.h"

#include "fail.h"
#include "formats.h"
#include "npy_header.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum { MAGIC_BYTES = 6, MAX_HEADER_BYTES = 1 << 20, DATA_ALIGNMENT = 64, LEAST_MAPPED_BYTES = 16 << 20 };

static const char magic[] = "\x93NUMPY";

static size_t read_up_to(FILE *file, const char *path, void *bytes, size_t count) {
    size_t got = fread(bytes, 1, count, file);
    if (ferror(file)) fail("cannot read %s: %m", path);
    return got;
}

static void read_header_part(FILE *file, const char *path, void *bytes, size_t count) {
    if (read_up_to(file, path, bytes, count) < count) fail("%s: truncated: it ends inside its header", path);
}

static void read_magic(FILE *file, const char *path) {
    char start[MAGIC_BYTES] = {0};
    size_t got = read_up_to(file, path, start, sizeof start);
    if (got == 0) fail("%s: the file is empty", path);
    if (memcmp(start, magic, got) != 0) refuse_format(path);
}

static uint32_t read_header_length(FILE *file, const char *path, size_t *prefix_bytes) {
    uint8_t version[2], bytes[4] = {0};
    read_header_part(file, path, version, sizeof version);
    if (version[0] < 1 || version[0] > 3 || version[1] != 0)
        fail("%s: .npy version %d.%d; Kerna reads 1.0, 2.0 and 3.0", path, version[0], version[1]);
    size_t width = version[0] == 1 ? 2 : 4;
    read_header_part(file, path, bytes, width);
    *prefix_bytes = MAGIC_BYTES + sizeof version + width;
    uint32_t length = bytes[0] | bytes[1] << 8 | bytes[2] << 16 | (uint32_t)bytes[3] << 24;
    if (length > MAX_HEADER_BYTES)
        fail("%s: its header of %" PRIu32 " bytes passes the limit of %d", path, length, MAX_HEADER_BYTES);
    return length;
}

static void check_data_bytes(const char *path, const array *array, uint64_t present) {
    if (present < (uint64_t)array_bytes(array))
        fail("%s: truncated: its header calls for %" PRId64 " bytes of data, and it has %" PRIu64, path,
             array_bytes(array), present);
}

/* `taken` gets the number of bytes that come before the elements. */
static char *read_header(FILE *file, const char *path, size_t *taken) {
    read_magic(file, path);
    size_t length = read_header_length(file, path, taken);
    *taken += length;
    char *header = allocate(length + 1, 1);
    read_header_part(file, path, header, length);
    /* A wrong length, or a copy that converted line ends, would shift every element. */
    if (length == 0 || strlen(header) != length || header[length - 1] != '\n')
        fail("%s: damaged .npy header: it is not a line of text of the length that it states", path);
    return header;
}

/* Or -1 for what is not a regular file. */
static int64_t file_bytes(FILE *file) {
    struct stat status;
    return fstat(fileno(file), &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : -1;
}

void npy_read_sized_layout(FILE *file, const char *path, uint64_t size, array *array) {
    size_t taken = 0;
    char *header = read_header(file, path, &taken);
    npy_header_parse(header, path, array);
    free(header);
    check_data_bytes(path, array, size > taken ? size - taken : 0);
}

/* A pipe shows its length only once read. */
void npy_read_layout(FILE *file, const char *path, array *array) {
    int64_t size = file_bytes(file);
    npy_read_sized_layout(file, path, size < 0 ? UINT64_MAX : (uint64_t)(size - ftello(file)), array);
}

static void map_elements(FILE *file, const char *path, array *array) {
    off_t start = ftello(file);
    array->mapped_bytes = start + array_bytes(array);
    array->buffer = mmap(NULL, array->mapped_bytes, PROT_READ, MAP_PRIVATE, fileno(file), 0);
    if (array->buffer == MAP_FAILED || fseeko(file, array_bytes(array), SEEK_CUR) != 0)
        fail("cannot map %s: %m", path);
    array->data = (char *)array->buffer + start;
}

void npy_load_elements(FILE *file, const char *path, kerna_context *context, array *array) {
    if (array_bytes(array) >= LEAST_MAPPED_BYTES && file_bytes(file) >= 0) {
        map_elements(file, path, array);
        return;
    }
    array_allocate(array, context, path);
    check_data_bytes(path, array, read_up_to(file, path, array->data, array_bytes(array)));
}

bool npy_read_text(FILE *file, const char *path, char *text, size_t size) {
    char *header = read_header(file, path, &(size_t){0});
    bool is_text = npy_header_is_text(header);
    free(header);
    size_t length = 0;
    for (size_t seen = 0; seen < sizeof(uint32_t) * (size - 1) && length < size - 1; seen++) {
        int byte = getc(file);
        if (byte == EOF) break;
        if (byte) text[length++] = (char)(isprint(byte) ? byte : '?');
    }
    text[length] = '\0';
    return is_text;
}

/* Takes over the header's dictionary. */
static char *start_with(char *dictionary, size_t *length) {
    enum { PREFIX_BYTES = MAGIC_BYTES + 4 };
    *length = (strlen(dictionary) + PREFIX_BYTES) / DATA_ALIGNMENT * DATA_ALIGNMENT + DATA_ALIGNMENT;
    int padded = (int)*length - PREFIX_BYTES;
    char *start =
        format_text("%s%c%c%c%c%-*s\n", magic, 1, 0, padded & 0xFF, padded >> 8, padded - 1, dictionary);
    free(dictionary);
    return start;
}

char *npy_start(const array *array, size_t *length) {
    return start_with(npy_header_format(array), length);
}

char *npy_text_start(const char *text, size_t *length) {
    return start_with(format_text("{'descr': '|S%zu', 'fortran_order': False, 'shape': (), }", strlen(text)),
                      length);
}

bool npy_write(FILE *file, const array *array) {
    size_t length = 0, bytes = array_bytes(array);
    char *start = npy_start(array, &length);
    bool written = fwrite(start, 1, length, file) == length && fwrite(array->data, 1, bytes, file) == bytes;
    free(start);
    return written;
}
