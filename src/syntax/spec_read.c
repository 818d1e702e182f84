#include "support/decimal.h"
#include "syntax/spec.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

/* A copy reads ahead without moving the original. Whatever takes a token skips the blanks before it. */
typedef struct reader {
    kn_arena *arena;
    const char *at, *where;
} reader;

#define REFUSE(r, format, ...) kn_raise(KERNA_ERROR_VALUE, "%s: " format, (r)->where, ##__VA_ARGS__)

/* Tokens. They avoid <ctype.h>, which follows the host's locale. */

#define UPPER_CASE "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define LOWER_CASE "abcdefghijklmnopqrstuvwxyz"
#define DIGITS "0123456789"

static void skip_blanks(reader *r) {
    r->at += strspn(r->at, " \t\n\v\f\r");
}

static bool at_end(reader *r) {
    skip_blanks(r);
    return *r->at == '\0';
}

static bool take(reader *r, char symbol) {
    skip_blanks(r);
    if (*r->at != symbol) return false;
    r->at++;
    return true;
}

/* Letters, digits and underscores, in lower case. It may be empty, and one too long to be known is cut. */
typedef struct word {
    char text[32];
} word;

static word take_word(reader *r) {
    skip_blanks(r);
    word taken = {0};
    size_t length = strspn(r->at, LOWER_CASE UPPER_CASE DIGITS "_");
    for (size_t i = 0; i < KN_MIN(length, sizeof taken.text - 1); i++)
        taken.text[i] = (char)(strchr(UPPER_CASE, r->at[i]) ? r->at[i] - 'A' + 'a' : r->at[i]);
    r->at += length;
    return taken;
}

static bool is_word(word taken, const char *text) {
    return strcmp(taken.text, text) == 0;
}

/* Takes ":name=" and then, unless `value` is NULL, that word. If they are not next, it takes nothing. */
static bool take_setting(reader *r, const char *name, const char *value) {
    reader ahead = *r;
    if (!take(&ahead, ':') || !is_word(take_word(&ahead), name) || !take(&ahead, '=')) return false;
    if (value && !is_word(take_word(&ahead), value)) return false;
    *r = ahead;
    return true;
}

/* One item of a shape or of strides, which `list` names for messages. */
static int64_t read_list_item(reader *r, const char *list) {
    char *end = NULL;
    errno = 0;
    int64_t item = strtoll(r->at, &end, 10);
    if (end == r->at && strstr(r->at, ".."))
        REFUSE(r, "%s must be whole numbers here; ranges are for the lines of a manifest", list);
    if (end == r->at) REFUSE(r, "%s must be whole numbers separated by commas", list);
    if (errno) REFUSE(r, "%s has a number that overflows 64 bits", list);
    r->at = *end == 'L' ? end + 1 : end; /* as Python 2 printed shapes */
    return item;
}

static int64_t *read_list(reader *r, const char *list, int *count) {
    int64_t items[KERNA_MAX_RANK];
    if (!take(r, '[')) REFUSE(r, "%s lacks its opening bracket", list);
    bool follows_separator = true;
    for (*count = 0; !take(r, ']'); ++*count) {
        if (at_end(r)) REFUSE(r, "%s lacks its closing bracket", list);
        if (!follows_separator) REFUSE(r, "%s must be whole numbers separated by commas", list);
        int64_t item = read_list_item(r, list);
        if (*count == KERNA_MAX_RANK)
            REFUSE(r, "%s has more axes than the limit of %d", list, KERNA_MAX_RANK);
        items[*count] = item;
        follows_separator = take(r, ',');
    }
    return KN_COPY(r->arena, items, (size_t)*count);
}

static kerna_dtype read_dtype(reader *r) {
    word name = take_word(r);
    kerna_dtype dtype = kerna_dtype_from_name(name.text);
    if (dtype == KERNA_DTYPE_NONE)
        REFUSE(r,
               "unknown dtype '%s': choose bool, int8 to int64, uint8 to uint64, float16, bfloat16, float32 "
               "or float64",
               name.text);
    return dtype;
}

/* Dense arrays */

static int64_t *dense_strides(const reader *r, const kerna_array *array, bool fortran_order) {
    int64_t *strides = KN_NEW(r->arena, int64_t, (size_t)array->rank);
    int64_t stride = (int64_t)kerna_dtype_size(array->dtype);
    for (int step = 0; step < array->rank; step++) {
        int axis = fortran_order ? step : array->rank - 1 - step;
        strides[axis] = stride;
        if (array->shape[axis] < 0) REFUSE(r, "the shape has a negative length");
        if (__builtin_mul_overflow(stride, KN_MAX(array->shape[axis], 1), &stride))
            REFUSE(r, "the shape is too large: its size overflows 64 bits");
    }
    return strides;
}

static void read_layout(reader *r, kerna_array *array) {
    array->strides = dense_strides(r, array, false);
    if (take(r, '@')) REFUSE(r, "only a sparse matrix has a density; put csr: or csc: before the dtype");
    if (take_setting(r, "strides", NULL)) {
        int count = 0;
        array->strides = read_list(r, "the list of strides", &count);
        if (count != array->rank)
            REFUSE(r, "each axis needs a stride: expected %d, not %d", array->rank, count);
    } else if (take_setting(r, "order", "f")) {
        array->strides = dense_strides(r, array, true);
    } else {
        take_setting(r, "order", "c");
    }
    if (take_setting(r, "bytes", "swapped")) array->flags |= KERNA_ARRAY_BYTE_SWAPPED;
    if (!at_end(r))
        REFUSE(r, "after the shape, expected one of :order=C, :order=F and :strides=[...], and then at most "
                  ":bytes=swapped");
}

/* Sparse matrices */

/* With fewer entries than this, the size in bytes of each of a matrix's arrays fits an int64. */
static const int64_t too_many_entries = INT64_C(1) << 60;

/* Returns 0 if the spec does not start with a format. */
static kerna_format read_format(reader *r) {
    reader ahead = *r;
    word name = take_word(&ahead);
    if (!take(&ahead, ':')) return 0;
    *r = ahead;
    if (is_word(name, "csr")) return KERNA_CSR;
    if (is_word(name, "csc")) return KERNA_CSC;
    REFUSE(r, "unknown sparse format '%s': choose csr or csc", name.text);
}

/* Returns the number of entries that the density gives. */
static int64_t read_density(reader *r, const int64_t *shape) {
    const char *start = r->at;
    double density = kn_read_real(start, &r->at);
    bool is_number = r->at > start;
    if (take(r, '%')) density /= 100;
    if (!is_number || !(density >= 0 && density <= 1))
        REFUSE(r, "after the shape, expected the share that is stored, from @0 to @1, such as @0.01 or @1%%");
    long double count = roundl((long double)shape[0] * (long double)shape[1] * density);
    if (count >= (long double)too_many_entries) REFUSE(r, "it is too large: its size overflows 64 bits");
    return (int64_t)count;
}

static int64_t read_entry_count(reader *r, const int64_t *shape) {
    if (take(r, '@')) return read_density(r, shape);
    if (!take_setting(r, "entries", NULL))
        REFUSE(r, "after the shape, expected the share that is stored, such as @0.01, or :entries=500");
    char *end = NULL;
    int64_t count = strtoll(r->at, &end, 10);
    if (end == r->at || count < 0 || count >= too_many_entries)
        REFUSE(r, "after :entries=, expected how many are stored");
    r->at = end;
    return count;
}

/* By default it is the narrowest that holds `largest`. */
static kerna_dtype read_index_dtype(reader *r, int64_t largest) {
    if (at_end(r)) return largest <= INT32_MAX ? KERNA_INT32 : KERNA_INT64;
    kerna_dtype dtype = take_setting(r, "index", NULL) ? read_dtype(r) : KERNA_DTYPE_NONE;
    if ((dtype != KERNA_INT32 && dtype != KERNA_INT64) || !at_end(r))
        REFUSE(r, "after the density, expected :index=int32 or :index=int64");
    if (dtype == KERNA_INT32 && largest > INT32_MAX)
        REFUSE(r, "its shape or its number of entries needs :index=int64");
    return dtype;
}

static const kerna_pattern *read_pattern(reader *r, kerna_format format, const kerna_array *array) {
    const int64_t *shape = array->shape;
    if (array->rank != 2) REFUSE(r, "a sparse matrix has 2 axes, not %d", array->rank);
    if (shape[0] < 0 || shape[1] < 0) REFUSE(r, "the shape has a negative length");
    kerna_pattern *pattern = KN_NEW(r->arena, kerna_pattern, 1);
    pattern->format = format;
    pattern->count = read_entry_count(r, shape);
    int64_t longest_axis = KN_MAX(shape[0], shape[1]);
    pattern->index_dtype = read_index_dtype(r, KN_MAX(longest_axis, pattern->count));
    return pattern;
}

kerna_array kn_read_array_spec(kn_arena *arena, const char *text, const char *where) {
    reader r = {arena, text, where};
    kerna_format format = read_format(&r);
    kerna_array array = {.dtype = read_dtype(&r)};
    array.shape = read_list(&r, "the shape", &array.rank);
    if (format)
        array.pattern = read_pattern(&r, format, &array);
    else
        read_layout(&r, &array);
    return array;
}

/* Numbers */

kerna_array kn_number_spec(kn_arena *arena, kerna_dtype dtype, const void *value) {
    return (kerna_array){kn_arena_copy(arena, value, 1, kerna_dtype_size(dtype)), dtype,
                         .flags = KERNA_ARRAY_WEAK};
}

static bool is_hexadecimal_digit(char c) {
    return c && strchr(DIGITS "abcdefABCDEF", c);
}

/* Underscores may group digits, as in Python. */
static const char *without_grouping(kn_arena *arena, const char *text) {
    if (!strchr(text, '_')) return text;
    char *plain = KN_NEW(arena, char, strlen(text) + 1);
    for (size_t from = 0, to = 0; text[from]; from++) {
        bool is_between_digits =
            from > 0 && is_hexadecimal_digit(text[from - 1]) && is_hexadecimal_digit(text[from + 1]);
        if (text[from] != '_' || !is_between_digits) plain[to++] = text[from];
    }
    return plain;
}

/* Whether something was read up to `end`, and only blanks follow. */
static bool is_all_read(const reader *r, const char *end) {
    return end > r->at && at_end(&(reader){.at = end});
}

static kerna_array read_bool(reader r) {
    word name = take_word(&r);
    bool value = is_word(name, "true");
    if (!(value || is_word(name, "false")) || !at_end(&r)) return (kerna_array){0};
    return kn_number_spec(r.arena, KERNA_BOOL, &value);
}

static kerna_array read_integer(const reader *r) {
    int base = strpbrk(r->at, "xX") ? 16 : 10;
    char *end = NULL;
    errno = 0;
    int64_t value = strtoll(r->at, &end, base);
    if (!is_all_read(r, end)) return (kerna_array){0};
    if (!errno) return kn_number_spec(r->arena, KERNA_INT64, &value);
    errno = 0;
    uint64_t large = strtoull(r->at, NULL, base);
    if (errno || strchr(r->at, '-'))
        kn_raise(KERNA_ERROR_OVERFLOW, "%s: the integer does not fit 64 bits; write it as a float", r->where);
    return kn_number_spec(r->arena, KERNA_UINT64, &large);
}

static kerna_array read_float(const reader *r) {
    const char *end = NULL;
    double value = kn_read_real(r->at, &end);
    return is_all_read(r, end) ? kn_number_spec(r->arena, KERNA_FLOAT64, &value) : (kerna_array){0};
}

kerna_array kn_read_number_spec(kn_arena *arena, const char *text, const char *where) {
    reader r = {arena, without_grouping(arena, text), where};
    kerna_array number = read_bool(r);
    if (!number.dtype) number = read_integer(&r);
    if (!number.dtype) number = read_float(&r);
    return number;
}
