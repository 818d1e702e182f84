#include "spec.h"

#include "fail.h"
#include "scan.h"
#include "sparse.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

bool spec_is_meant(const char *text) {
    return strchr(text, '[') && !strchr(text, '/') && !is_file_name(text);
}

static kerna_dtype parse_dtype(const char **at, const char *text) {
    char name[32];
    scan_word(at, name, sizeof name);
    for (char *letter = name; *letter; letter++) *letter = (char)tolower(*letter);
    kerna_dtype dtype = kerna_dtype_from_name(name);
    if (dtype == KERNA_DTYPE_NONE)
        fail(
            "%s: unknown dtype '%s': choose bool, int8 to int64, uint8 to uint64, float16, bfloat16, float32 "
            "or float64",
            text, name);
    return dtype;
}

static void parse_strides(const char **at, const char *text, array *array) {
    int count = 0;
    const char *problem = scan_integers(at, "[]", array->strides, &count);
    if (problem) fail("%s: the list of strides %s", text, problem);
    if (count != array->rank)
        fail("%s: each axis needs a stride: expected %d, not %d", text, array->rank, count);
}

static bool parse_layout(const char **at, const char *text, array *array) {
    char word[16];
    scan_word(at, word, sizeof word);
    if (!scan_token(at, "=")) return false;
    if (strcasecmp(word, "strides") == 0) {
        parse_strides(at, text, array);
        return true;
    }
    if (strcasecmp(word, "order") != 0) return false;
    scan_word(at, word, sizeof word);
    array_make_dense(array, strcasecmp(word, "F") == 0);
    return strcasecmp(word, "F") == 0 || strcasecmp(word, "C") == 0;
}

static kerna_format parse_format(const char **at, const char *text) {
    const char *after = *at;
    char word[8];
    scan_word(&after, word, sizeof word);
    if (!scan_token(&after, ":")) return 0;
    *at = after;
    if (strcasecmp(word, "csr") == 0) return KERNA_CSR;
    if (strcasecmp(word, "csc") == 0) return KERNA_CSC;
    fail("%s: unknown sparse format '%s': choose csr or csc", text, word);
}

static int64_t parse_entry_count(const char **at, const char *text, const array *array) {
    char *end = (char *)*at;
    double density = scan_token(at, "@") ? strtod(*at, &end) : NAN;
    bool is_number = end > *at;
    *at = end;
    if (scan_token(at, "%")) density /= 100;
    if (!is_number || !(density >= 0 && density <= 1))
        fail("%s: after the shape, expected the share that is stored, from @0 to @1, such as @0.01 or @1%%",
             text);
    long double count = roundl((long double)array->shape[0] * (long double)array->shape[1] * density);
    if (count >= 0x1p60L) fail("%s: it is too large: its size overflows 64 bits", text);
    return (int64_t)count;
}

static void parse_sparsity(const char **at, const char *text, array *array) {
    if (array->rank != 2) fail("%s: a sparse matrix has 2 axes, not %d", text, array->rank);
    if (array->shape[0] < 0 || array->shape[1] < 0) fail("%s: the shape has a negative length", text);
    array->pattern.count = parse_entry_count(at, text, array);
    kerna_dtype narrowest = array->pattern.index_dtype = sparse_index_dtype(array);
    if (scan_end(at)) return;
    char word[8] = "";
    if (scan_token(at, ":")) scan_word(at, word, sizeof word);
    bool names_width = strcasecmp(word, "index") == 0 && scan_token(at, "=");
    kerna_dtype width = array->pattern.index_dtype = names_width ? parse_dtype(at, text) : KERNA_DTYPE_NONE;
    if ((width != KERNA_INT32 && width != KERNA_INT64) || !scan_end(at))
        fail("%s: after the density, expected :index=int32 or :index=int64", text);
    if (width < narrowest) fail("%s: its shape or its number of entries needs :index=int64", text);
}

void spec_parse(const char *text, array *array) {
    const char *at = text;
    array->pattern.format = parse_format(&at, text);
    array->dtype = parse_dtype(&at, text);
    const char *problem = scan_integers(&at, "[]", array->shape, &array->rank);
    if (!problem && !array_is_sparse(array)) problem = array_make_dense(array, false);
    if (problem) fail("%s: the shape %s", text, problem);
    if (array_is_sparse(array))
        parse_sparsity(&at, text, array);
    else if (scan_token(&at, "@"))
        fail("%s: only a sparse matrix has a density; put csr: or csc: before the dtype", text);
    else if ((scan_token(&at, ":") && !parse_layout(&at, text, array)) || !scan_end(&at))
        fail("%s: after the shape, expected one of :order=C, :order=F and :strides=[...]", text);
}
