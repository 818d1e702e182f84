#include "operand.h"

#include "fail.h"
#include "matrix_market.h"
#include "npy.h"
#include "scan.h"
#include "scipy_npz.h"
#include "spec.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

typedef union number {
    bool truth;
    int64_t integer;
    uint64_t natural;
    double real;
} number;

static bool took_all(const char *text, const char *end) {
    return end > text && scan_end(&end);
}

static kerna_dtype parse_integer(const char *text, number *value) {
    int base = strpbrk(text, "xX") ? 16 : 10;
    char *end = NULL;
    errno = 0;
    value->integer = strtoll(text, &end, base);
    if (!took_all(text, end)) return KERNA_DTYPE_NONE;
    if (!errno) return KERNA_INT64;
    errno = 0;
    value->natural = strtoull(text, NULL, base);
    if (errno || strchr(text, '-')) fail("the integer %s does not fit 64 bits; write it as a float", text);
    return KERNA_UINT64;
}

static kerna_dtype parse_plain_number(const char *text, number *value) {
    const char *end = text;
    char word[8];
    scan_word(&end, word, sizeof word);
    value->truth = strcasecmp(word, "True") == 0;
    if ((value->truth || strcasecmp(word, "False") == 0) && took_all(text, end)) return KERNA_BOOL;
    kerna_dtype dtype = parse_integer(text, value);
    if (dtype != KERNA_DTYPE_NONE) return dtype;
    char *real_end = NULL;
    value->real = strtod(text, &real_end);
    return took_all(text, real_end) ? KERNA_FLOAT64 : KERNA_DTYPE_NONE;
}

/* Returns KERNA_DTYPE_NONE for what is not a number. Underscores may group digits, as in Python. */
static kerna_dtype parse_number(const char *text, number *value) {
    char *plain = allocate(strlen(text) + 1, 1);
    for (size_t from = 0, to = 0; text[from]; from++) {
        bool groups = text[from] == '_' && from > 0 && isxdigit((unsigned char)text[from - 1]) &&
                      isxdigit((unsigned char)text[from + 1]);
        if (!groups) plain[to++] = text[from];
    }
    kerna_dtype dtype = parse_plain_number(plain, value);
    free(plain);
    return dtype;
}

static void load_npy(FILE *file, const char *path, kerna_context *context, bool layout_only, array *array) {
    npy_read_layout(file, path, array);
    if (layout_only) return;
    array_allocate(array, context, path);
    npy_read_elements(file, path, array);
}

static void load_npz(FILE *file, const char *path, kerna_context *context, array *array) {
    if (fseeko(file, 0, SEEK_SET) != 0) fail("%s: an .npz archive cannot be read from a pipe", path);
    scipy_npz_read(file == stdin ? "/dev/stdin" : path, context, array);
}

/* The first byte tells the formats apart, since a pipe has no name to go by. */
static void load_stream(FILE *file, const char *path, kerna_context *context, bool layout_only,
                        array *array) {
    enum { NPY = 0x93, ZIP = 'P', GZIP = 0x1F };
    int first = getc(file);
    if (ferror(file)) fail("cannot read %s: %m", path);
    if (first == EOF) fail("%s: the file is empty", path);
    if (first == GZIP) fail("%s: compressed with gzip; gunzip it", path);
    ungetc(first, file);
    if (first == ZIP)
        load_npz(file, path, context, array);
    else if (first == NPY || (first != '%' && has_extension(path, ".npy")))
        load_npy(file, path, context, layout_only, array);
    else
        matrix_market_read(file, path, context, array);
}

static void load_file(const char *path, kerna_context *context, bool layout_only, array *array) {
    FILE *file = fopen(path, "rb");
    if (!file && errno == ENOENT && !is_file_name(path))
        fail("'%s' is not a file, a number or a spec such as float32[3,4]", path);
    if (!file) fail("cannot open %s: %m", path);
    load_stream(file, path, context, layout_only, array);
    fclose(file);
}

void operand_load(const char *text, kerna_context *context, bool layout_only, uint64_t seed, array *array) {
    number value = {0};
    array->dtype = parse_number(text, &value);
    if (array->dtype != KERNA_DTYPE_NONE) {
        array->flags = KERNA_ARRAY_WEAK;
        array_allocate(array, context, text);
        memcpy(array->data, &value, kerna_dtype_size(array->dtype));
    } else if (spec_is_meant(text)) {
        spec_parse(text, array);
        if (!layout_only) spec_fill(array, context, text, seed);
    } else if (strcmp(text, "-") == 0) {
        load_stream(stdin, text, context, layout_only, array);
    } else {
        load_file(text, context, layout_only, array);
    }
}
