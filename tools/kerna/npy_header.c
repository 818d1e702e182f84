#include "npy_header.h"

#include "fail.h"
#include "scan.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "'<' is taken for this machine's byte order");

/* The format has no code for bfloat16. */
static const char *const dtype_codes[KERNA_FLOAT64 + 1] = {
    [KERNA_BOOL] = "b1",   [KERNA_INT8] = "i1",    [KERNA_INT16] = "i2",   [KERNA_INT32] = "i4",
    [KERNA_INT64] = "i8",  [KERNA_UINT8] = "u1",   [KERNA_UINT16] = "u2",  [KERNA_UINT32] = "u4",
    [KERNA_UINT64] = "u8", [KERNA_FLOAT16] = "f2", [KERNA_FLOAT32] = "f4", [KERNA_FLOAT64] = "f8",
};

enum { STRING_SIZE = 32 };

typedef struct parser {
    const char *at, *path;
    array *array;
    bool fortran_order;
} parser;

static _Noreturn void fail_expecting(const parser *parser, const char *expected) {
    fail("%s: damaged .npy header: expected %s", parser->path, expected);
}

/* Only short and printable strings pass, so a message can show them. */
static void parse_string(parser *parser, char text[STRING_SIZE], const char *expected) {
    if (!scan_token(&parser->at, "'") && !scan_token(&parser->at, "\"")) fail_expecting(parser, expected);
    char quote = parser->at[-1];
    int length = 0;
    for (; *parser->at != quote; parser->at++) {
        if (!isprint((unsigned char)*parser->at) || length == STRING_SIZE - 1)
            fail_expecting(parser, expected);
        text[length++] = *parser->at;
    }
    text[length] = '\0';
    parser->at++;
}

static const char *describe_kind(char kind) {
    switch (kind) {
    case 'c': return "complex numbers";
    case 'f': return "floats of another width";
    case 'S':
    case 'U': return "strings";
    case 'O': return "pickled Python objects";
    case 'M':
    case 'm': return "dates or durations";
    case 'V': return "raw bytes, which is how NumPy saves bfloat16";
    default: return "values of an unknown kind";
    }
}

static void parse_descr(parser *parser) {
    if (scan_token(&parser->at, "["))
        fail("%s: holds a structured array; save each field to a file of its own", parser->path);
    char descr[STRING_SIZE];
    parse_string(parser, descr, "a dtype such as '<f4' after 'descr'");
    const char *code = descr + (descr[0] && strchr("<>|=", descr[0]));
    for (kerna_dtype dtype = KERNA_BOOL; dtype <= KERNA_FLOAT64; dtype++) {
        if (!dtype_codes[dtype] || strcmp(code, dtype_codes[dtype]) != 0) continue;
        parser->array->dtype = dtype;
        parser->array->flags = descr[0] == '>' && kerna_dtype_size(dtype) > 1 ? KERNA_ARRAY_BYTE_SWAPPED : 0;
        return;
    }
    fail("%s: dtype '%s' holds %s; Kerna reads bool, integers, float16, float32 and float64", parser->path,
         descr, describe_kind(code[0]));
}

static void parse_order(parser *parser) {
    parser->fortran_order = scan_token(&parser->at, "True");
    if (!parser->fortran_order && !scan_token(&parser->at, "False"))
        fail_expecting(parser, "True or False after 'fortran_order'");
}

static void check_shape(const parser *parser, const char *problem) {
    if (problem) fail("%s: the shape in its header %s", parser->path, problem);
}

static void parse_shape(parser *parser) {
    check_shape(parser, scan_tuple(&parser->at, parser->array->shape, &parser->array->rank));
}

static const struct {
    const char *name;
    void (*parse)(parser *parser);
} keys[] = {{"descr", parse_descr}, {"fortran_order", parse_order}, {"shape", parse_shape}};

enum { KEY_COUNT = sizeof keys / sizeof *keys };

/* Returns the key's index. */
static int parse_entry(parser *parser) {
    char name[STRING_SIZE];
    parse_string(parser, name, "a quoted key or '}'");
    if (!scan_token(&parser->at, ":")) fail_expecting(parser, "':' after a key");
    for (int key = 0; key < KEY_COUNT; key++) {
        if (strcmp(name, keys[key].name) != 0) continue;
        keys[key].parse(parser);
        return key;
    }
    fail("%s: damaged .npy header: unknown key '%s'", parser->path, name);
}

void npy_header_parse(const char *text, const char *path, array *array) {
    parser parser = {.at = text, .path = path, .array = array};
    bool seen[KEY_COUNT] = {false};
    if (!scan_token(&parser.at, "{")) fail_expecting(&parser, "'{'");
    for (bool separated = true; !scan_token(&parser.at, "}"); separated = scan_token(&parser.at, ",")) {
        if (!separated) fail_expecting(&parser, "',' or '}' after a value");
        seen[parse_entry(&parser)] = true;
    }
    if (!scan_end(&parser.at)) fail_expecting(&parser, "only spaces after '}'");
    for (int key = 0; key < KEY_COUNT; key++)
        if (!seen[key]) fail("%s: damaged .npy header: it has no '%s'", path, keys[key].name);
    check_shape(&parser, array_make_dense(array, parser.fortran_order));
}

bool npy_header_is_text(const char *text) {
    return strstr(text, "|S") || strstr(text, "<U") || strstr(text, ">U");
}

char *npy_header_format(const array *array) {
    char shape[KERNA_MAX_RANK * sizeof "9223372036854775807, "] = "";
    int length = 0;
    for (int axis = 0; axis < array->rank; axis++)
        length += sprintf(shape + length, "%s%" PRId64, axis ? ", " : "", array->shape[axis]);
    return format_text("{'descr': '%c%s', 'fortran_order': %s, 'shape': (%s%s), }",
                       kerna_dtype_size(array->dtype) == 1 ? '|' : '<', dtype_codes[array->dtype],
                       array_is_dense(array, false) ? "False" : "True", shape, array->rank == 1 ? "," : "");
}
