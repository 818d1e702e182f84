#include "spec.h"

#include "fail.h"
#include "scan.h"

#include <ctype.h>
#include <string.h>

bool spec_is_meant(const char *text) {
    const char *extension = strrchr(text, '.');
    return strchr(text, '[') && !strchr(text, '/') && !(extension && strcasecmp(extension, ".npy") == 0);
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

void spec_parse(const char *text, array *array) {
    const char *at = text;
    array->dtype = parse_dtype(&at, text);
    const char *problem = scan_integers(&at, "[]", array->shape, &array->rank);
    if (!problem) problem = array_make_dense(array, false);
    if (problem) fail("%s: the shape %s", text, problem);
    if ((scan_token(&at, ":") && !parse_layout(&at, text, array)) || !scan_end(&at))
        fail("%s: after the shape, expected one of :order=C, :order=F and :strides=[...]", text);
}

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
static uint64_t random_element(kerna_dtype dtype, uint64_t random) {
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
    default: return random % 100;
    }
}

static void fill_from(const array *array, int axis, char *data, size_t size, uint64_t *state) {
    if (axis == array->rank) {
        uint64_t element = random_element(array->dtype, next_random(state));
        memcpy(data, &element, size);
        return;
    }
    int64_t length = array->strides[axis] == 0 ? 1 : array->shape[axis];
    for (int64_t i = 0; i < length; i++)
        fill_from(array, axis + 1, data + i * array->strides[axis], size, state);
}

void spec_fill(const array *array, uint64_t seed) {
    uint64_t state = next_random(&seed);
    if (array_bytes(array) > 0) fill_from(array, 0, array->data, kerna_dtype_size(array->dtype), &state);
}
