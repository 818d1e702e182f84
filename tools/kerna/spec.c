#include "spec.h"

#include "fail.h"
#include "formats.h"
#include "scan.h"
#include "sparse.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

bool spec_is_meant(const char *text) {
    return strchr(text, '[') && !strchr(text, '/') && !is_file_name(text);
}

static kerna_dtype parse_dtype(const char **at, const char *where) {
    char name[32];
    scan_word(at, name, sizeof name);
    for (char *letter = name; *letter; letter++) *letter = (char)tolower(*letter);
    kerna_dtype dtype = kerna_dtype_from_name(name);
    if (dtype == KERNA_DTYPE_NONE)
        fail(
            "%s: unknown dtype '%s': choose bool, int8 to int64, uint8 to uint64, float16, bfloat16, float32 "
            "or float64",
            where, name);
    return dtype;
}

static void parse_strides(const char **at, const char *where, array *array) {
    int count = 0;
    const char *problem = scan_integers(at, "[]", array->strides, &count);
    if (problem) fail("%s: the list of strides %s", where, problem);
    if (count != array->rank)
        fail("%s: each axis needs a stride: expected %d, not %d", where, array->rank, count);
}

static kerna_format parse_format(const char **at, const char *where) {
    const char *after = *at;
    char word[8];
    scan_word(&after, word, sizeof word);
    if (!scan_token(&after, ":")) return 0;
    *at = after;
    if (strcasecmp(word, "csr") == 0) return KERNA_CSR;
    if (strcasecmp(word, "csc") == 0) return KERNA_CSC;
    fail("%s: unknown sparse format '%s': choose csr or csc", where, word);
}

static int64_t parse_density(const char **at, const char *where, const array *array) {
    char *end = (char *)*at;
    double density = strtod(*at, &end);
    bool is_number = end > *at;
    *at = end;
    if (scan_token(at, "%")) density /= 100;
    if (!is_number || !(density >= 0 && density <= 1))
        fail("%s: after the shape, expected the share that is stored, from @0 to @1, such as @0.01 or @1%%",
             where);
    long double count = roundl((long double)array->shape[0] * (long double)array->shape[1] * density);
    if (count >= 0x1p60L) fail("%s: it is too large: its size overflows 64 bits", where);
    return (int64_t)count;
}

/* Takes ":name=" and then, unless `value` is NULL, that word. */
static bool scan_setting(const char **at, const char *name, const char *value) {
    const char *after = *at;
    char word[16] = "";
    if (scan_token(&after, ":")) scan_word(&after, word, sizeof word);
    if (strcasecmp(word, name) != 0 || !scan_token(&after, "=")) return false;
    if (value) scan_word(&after, word, sizeof word);
    if (value && strcasecmp(word, value) != 0) return false;
    *at = after;
    return true;
}

static void parse_layout(const char **at, const char *where, array *array) {
    if (scan_token(at, "@"))
        fail("%s: only a sparse matrix has a density; put csr: or csc: before the dtype", where);
    if (scan_setting(at, "strides", NULL))
        parse_strides(at, where, array);
    else if (!scan_setting(at, "order", "C") && scan_setting(at, "order", "F"))
        array_make_dense(array, true);
    if (scan_setting(at, "bytes", "swapped")) array->flags |= KERNA_ARRAY_BYTE_SWAPPED;
    if (!scan_end(at))
        fail("%s: after the shape, expected one of :order=C, :order=F and :strides=[...], and then at most "
             ":bytes=swapped",
             where);
}

static int64_t parse_entries(const char **at, const char *where) {
    char *end = NULL;
    long long count = strtoll(*at, &end, 10);
    if (end == *at || count < 0 || count >> 60)
        fail("%s: after :entries=, expected how many are stored", where);
    *at = end;
    return count;
}

static void parse_sparsity(const char **at, const char *where, array *array) {
    if (array->rank != 2) fail("%s: a sparse matrix has 2 axes, not %d", where, array->rank);
    if (array->shape[0] < 0 || array->shape[1] < 0) fail("%s: the shape has a negative length", where);
    if (scan_token(at, "@"))
        array->pattern.count = parse_density(at, where, array);
    else if (scan_setting(at, "entries", NULL))
        array->pattern.count = parse_entries(at, where);
    else
        fail("%s: after the shape, expected the share that is stored, such as @0.01, or :entries=500", where);
    kerna_dtype narrowest = array->pattern.index_dtype = sparse_index_dtype(array);
    if (scan_end(at)) return;
    kerna_dtype width = scan_setting(at, "index", NULL) ? parse_dtype(at, where) : KERNA_DTYPE_NONE;
    if ((width != KERNA_INT32 && width != KERNA_INT64) || !scan_end(at))
        fail("%s: after the density, expected :index=int32 or :index=int64", where);
    if (width < narrowest) fail("%s: its shape or its number of entries needs :index=int64", where);
    array->pattern.index_dtype = width;
}

void spec_parse(const char *text, const char *where, array *array) {
    const char *at = text;
    array->pattern.format = parse_format(&at, where);
    array->dtype = parse_dtype(&at, where);
    const char *problem = scan_integers(&at, "[]", array->shape, &array->rank);
    if (!problem && !array_is_sparse(array)) problem = array_make_dense(array, false);
    if (problem) fail("%s: the shape %s", where, problem);
    (array_is_sparse(array) ? parse_sparsity : parse_layout)(&at, where, array);
}
