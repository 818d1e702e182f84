#include "fail.h"
#include "sparse.h"
#include "spec.h"

#include <string.h>

/* SplitMix64. */
static uint64_t next_random(uint64_t *state) {
    uint64_t bits = *state += 0x9e3779b97f4a7c15U;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31);
}

static uint32_t float_bits(float value) {
    uint32_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* The element's bits, in the low bytes. Each float has no more digits than its dtype holds. */
static uint64_t random_element(kerna_dtype dtype, value_range integers, uint64_t random) {
    switch (dtype) {
    case KERNA_BOOL: return random & 1;
    case KERNA_BFLOAT16: return float_bits((float)(random >> 56) * 0x1p-8F) >> 16;
    /* The scale of 2**-112 turns float32's exponent bias into float16's. */
    case KERNA_FLOAT16: return float_bits((float)(random >> 53) * 0x1p-11F * 0x1p-112F) >> 13;
    case KERNA_FLOAT32: return float_bits((float)(random >> 40) * 0x1p-24F);
    case KERNA_FLOAT64: {
        double value = (double)(random >> 11) * 0x1p-53;
        memcpy(&random, &value, sizeof random);
        return random;
    }
    default: {
        uint64_t count = (uint64_t)(integers.high - integers.low + 1); /* 0 for all 2**64 */
        return (uint64_t)integers.low + (count ? random % count : random);
    }
    }
}

static void fill_from(const array *array, int axis, char *data, size_t size, filling *state) {
    if (axis == array->rank) {
        uint64_t element = random_element(array->dtype, state->integers, next_random(&state->seed));
        if (array->flags & KERNA_ARRAY_BYTE_SWAPPED) element = __builtin_bswap64(element) >> (64 - 8 * size);
        memcpy(data, &element, size);
        return;
    }
    int64_t length = array->strides[axis] == 0 ? 1 : array->shape[axis];
    for (int64_t i = 0; i < length; i++)
        fill_from(array, axis + 1, data + i * array->strides[axis], size, state);
}

/* Where the part numbered `at` starts, when `total` is cut into `parts`. */
static int64_t cut_at(int64_t total, int64_t parts, int64_t at) {
    return (int64_t)((__int128)total * at / parts);
}

/* Where a line ends. The first has `extra` entries more than its even share of the rest. */
static int64_t end_of_line(const array *array, int64_t extra, int64_t line) {
    return extra + cut_at(array->pattern.count - extra, sparse_line_count(array), line + 1);
}

/* The `extra` that makes the first line this long, or a little shorter. */
static int64_t extra_entries(const array *array, int64_t longest) {
    int64_t lines = sparse_line_count(array), count = array->pattern.count;
    int64_t length = array->shape[array->pattern.format == KERNA_CSR];
    if (longest > length) longest = length;
    if (longest > count) longest = count;
    if (lines < 2 || longest <= count / lines + 1) return 0;
    return longest - (count - longest + lines - 2) / (lines - 1);
}

/* Each entry falls at random in its own stretch of the line, so the indices are distinct and rise. */
static void fill_pattern(const array *array, filling *state) {
    const kerna_pattern *pattern = &array->pattern;
    int64_t lines = sparse_line_count(array), length = array->shape[pattern->format == KERNA_CSR], start = 0;
    int64_t extra = extra_entries(array, state->longest_line);
    for (int64_t line = 0; line < lines; line++) {
        int64_t count = end_of_line(array, extra, line) - start;
        pattern_set(pattern, pattern->pointers, line, start);
        for (int64_t i = 0; i < count; i++) {
            int64_t low = cut_at(length, count, i), high = cut_at(length, count, i + 1);
            pattern_set(pattern, pattern->indices, start++,
                        low + (int64_t)(next_random(&state->seed) % (high - low)));
        }
    }
    pattern_set(pattern, pattern->pointers, lines, start);
}

void spec_fill(array *array, kerna_context *context, const char *text, filling filling) {
    uint64_t seed = filling.seed;
    filling.seed = next_random(&seed);
    if (array_is_sparse(array) && array->pattern.count > (__int128)array->shape[0] * array->shape[1])
        fail("%s: it has more entries than elements", text);
    (array_is_sparse(array) ? sparse_allocate : array_allocate)(array, context, text);
    struct array values = array_is_sparse(array) ? sparse_values(array) : *array;
    if (array_bytes(&values) > 0)
        fill_from(&values, 0, values.data, kerna_dtype_size(values.dtype), &filling);
    if (array_is_sparse(array)) fill_pattern(array, &filling);
}
