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
#include <unistd.h>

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
    if (count != 1)
        fail("%s: it has no member '%s'; choose one with %s=%s:MEMBER; its members: %s", archive.path,
             o->name, o->name, o->text, names);
    array member = load_member(archive, names, o);
    free(names);
    return member;
}

static void load_npz(FILE *file, const char *path, const operand *o, array *array) {
    if (fseeko(file, 0, SEEK_SET) != 0) fail("%s: an .npz archive cannot be read from a pipe", path);
    npz archive = npz_open(file == stdin ? "/dev/stdin" : path);
    if (scipy_npz_is_matrix(archive))
        scipy_npz_read(archive, o->context, array);
    else
        *array = load_implied_member(archive, o);
    npz_close(archive);
}

/* The first byte tells the formats apart, since a pipe has no name to go by. */
static void load_stream(FILE *file, const operand *o, array *array) {
    enum { NPY = 0x93, ZIP = 'P', GZIP = 0x1F };
    const char *path = o->text;
    int first = getc(file);
    if (ferror(file)) fail("cannot read %s: %m", path);
    if (first == EOF) fail("%s: the file is empty", path);
    if (first == GZIP) fail("%s: compressed with gzip; gunzip it", path);
    ungetc(first, file);
    if (first == ZIP)
        load_npz(file, path, o, array);
    else if (first == NPY || (first != '%' && has_extension(path, ".npy")))
        load_npy(file, path, o, array);
    else
        matrix_market_read(file, path, o->context, array);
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
    fclose(open_file(path));
    npz archive = npz_open(path);
    *array = load_member(archive, colon + 1, o);
    npz_close(archive);
    free(path);
}

void operand_load(const operand *operand, array *array) {
    const char *text = operand->text, *colon = member_colon(text);
    number value = {0};
    array->dtype = parse_number(text, &value);
    if (array->dtype != KERNA_DTYPE_NONE) {
        array->flags = KERNA_ARRAY_WEAK;
        array_allocate(array, operand->context, text);
        memcpy(array->data, &value, kerna_dtype_size(array->dtype));
    } else if (colon) {
        load_named_member(operand, colon, array);
    } else if (spec_is_meant(text)) {
        spec_parse(text, array);
        if (!operand->layout_only) spec_fill(array, operand->context, text, operand->seed);
    } else if (strcmp(text, "-") == 0) {
        load_stream(stdin, operand, array);
    } else {
        FILE *file = open_file(text);
        load_stream(file, operand, array);
        fclose(file);
    }
}
