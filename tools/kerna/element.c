#include "element.h"

#include <math.h>
#include <string.h>

bool dtype_is_float(kerna_dtype dtype) {
    return dtype >= KERNA_FLOAT16;
}

bool dtype_is_integer(kerna_dtype dtype) {
    return dtype >= KERNA_INT8 && dtype <= KERNA_UINT64;
}

uint64_t element_bits(kerna_dtype dtype, const char *data) {
    uint64_t bits = 0;
    memcpy(&bits, data, kerna_dtype_size(dtype));
    return bits;
}

int64_t element_integer(kerna_dtype dtype, const char *data) {
    uint64_t bits = element_bits(dtype, data), sign = (uint64_t)1 << (8 * kerna_dtype_size(dtype) - 1);
    if (dtype == KERNA_BOOL) return bits != 0;
    return (int64_t)(dtype <= KERNA_INT64 ? (bits ^ sign) - sign : bits);
}

static double from_float16(uint16_t bits) {
    int exponent = bits >> 10 & 0x1F, fraction = bits & 0x3FF;
    double magnitude = exponent == 0 ? ldexp(fraction, -24) : ldexp(fraction + 0x400, exponent - 25);
    if (exponent == 0x1F) magnitude = fraction ? NAN : INFINITY;
    return bits >> 15 ? -magnitude : magnitude;
}

double element_real(kerna_dtype dtype, const char *data) {
    union {
        uint64_t bits;
        float single;
        double real;
    } element = {element_bits(dtype, data) << (dtype == KERNA_BFLOAT16 ? 16 : 0)};
    if (dtype == KERNA_FLOAT16) return from_float16((uint16_t)element.bits);
    return dtype == KERNA_FLOAT64 ? element.real : element.single;
}
