#include "ir/number.h"

#include <float.h>
#include <math.h>
#include <string.h>

kn_integer kn_highest(kerna_dtype dtype) {
    return ((kn_integer)1 << (8 * kn_size(dtype) - kn_is_signed(dtype))) - 1;
}

kn_integer kn_lowest(kerna_dtype dtype) {
    return kn_is_signed(dtype) ? -kn_highest(dtype) - 1 : 0;
}

kerna_dtype kn_strong_type(kn_type type) {
    switch (type) {
    case KN_WEAK_BOOL: return KERNA_BOOL;
    case KN_WEAK_INT: return KERNA_INT64;
    case KN_WEAK_FLOAT: return KERNA_FLOAT64;
    default: return (kerna_dtype)type;
    }
}

kn_type kn_weak_type(kn_type type) {
    if (kn_type_is_float(type)) return KN_WEAK_FLOAT;
    return kn_type_is_bool(type) ? KN_WEAK_BOOL : KN_WEAK_INT;
}

kn_integer kn_wrap_integer(kn_integer value, kerna_dtype dtype) {
    kn_integer period = (kn_integer)1 << 8 * kn_size(dtype), low = value & (period - 1);
    return low > kn_highest(dtype) ? low - period : low;
}

enum { HALF_FRACTION_BITS = 10, HALF_TOP_EXPONENT = 15, BFLOAT_FRACTION_BITS = 7 };

/* The nearest value of a 16-bit float. Subnormal numbers are spaced as those of the least normal exponent
 * are. */
static double round_to_half(double x, kn_type dtype) {
    if (x == 0 || !isfinite(x)) return x;
    int fraction_bits = dtype == KERNA_FLOAT16 ? HALF_FRACTION_BITS : BFLOAT_FRACTION_BITS;
    int top_exponent = dtype == KERNA_FLOAT16 ? HALF_TOP_EXPONENT : FLT_MAX_EXP - 1;
    int exponent = ilogb(x) > 1 - top_exponent ? ilogb(x) : 1 - top_exponent;
    double rounded = ldexp(rint(ldexp(x, fraction_bits - exponent)), exponent - fraction_bits);
    return fabs(rounded) < ldexp(2, top_exponent) ? rounded : copysign(INFINITY, x);
}

bool kn_number_cast(kn_number number, kn_type from, kn_type to, kn_number *result) {
    double real = from == KN_WEAK_FLOAT ? number.real : (double)number.integer;
    *result = (kn_number){0};
    if (to == KN_WEAK_BOOL)
        result->integer = real != 0;
    else if (to != KN_WEAK_INT)
        *result = kn_real(kn_is_half(to) ? round_to_half(real, to) : real);
    else if (from != KN_WEAK_FLOAT)
        *result = number;
    else if (fabs(real) < 0x1p127)
        result->integer = (kn_integer)real;
    else
        return false;
    return true;
}

bool kn_number_encode(kn_number number, kerna_dtype dtype, uint64_t *bits) {
    *bits = 0;
    if (dtype == KERNA_FLOAT64) {
        memcpy(bits, &number.real, sizeof number.real);
    } else if (dtype == KERNA_FLOAT32) {
        float single = (float)number.real;
        memcpy(bits, &single, sizeof single);
    } else {
        if (number.integer < kn_lowest(dtype) || number.integer > kn_highest(dtype)) return false;
        *bits = (uint64_t)number.integer & (UINT64_MAX >> (64 - 8 * kn_size(dtype)));
    }
    return true;
}

kn_number kn_number_decode(uint64_t bits, kerna_dtype dtype) {
    if (kn_is_float(dtype)) return kn_real(kn_real_from_bits(bits, dtype));
    return (kn_number){kn_wrap_integer(bits, dtype)};
}

/* A float16's magnitude is a significand of 11 bits times 2 ** (scale + HALF_LOWEST_EXPONENT). Its bits are
 * the significand plus scale << HALF_FRACTION_BITS, for subnormal numbers too, whose scale is 0. */
enum { HALF_SIGN = 0x8000, HALF_INFINITY = 0x7c00, HALF_LOWEST_EXPONENT = -24 };

double kn_real_from_bits(uint64_t bits, kerna_dtype dtype) {
    union {
        uint64_t bits;
        float narrow;
        double wide;
    } number = {dtype == KERNA_BFLOAT16 ? bits << 16 : bits};
    if (dtype != KERNA_FLOAT16) return dtype == KERNA_FLOAT64 ? number.wide : number.narrow;
    int magnitude = (int)(bits & (HALF_SIGN - 1)), scale = KN_MAX((magnitude >> HALF_FRACTION_BITS) - 1, 0);
    double size = ldexp(magnitude - (scale << HALF_FRACTION_BITS), scale + HALF_LOWEST_EXPONENT);
    if (magnitude >= HALF_INFINITY) size = magnitude == HALF_INFINITY ? INFINITY : NAN;
    return bits & HALF_SIGN ? -size : size;
}

uint64_t kn_real_to_bits(double real, kerna_dtype dtype) {
    uint64_t bits = 0;
    if (kn_is_half(dtype)) real = round_to_half(real, dtype);
    if (dtype != KERNA_FLOAT16) {
        kn_number_encode(kn_real(real), dtype == KERNA_FLOAT64 ? dtype : KERNA_FLOAT32, &bits);
        return dtype == KERNA_BFLOAT16 ? bits >> 16 : bits;
    }
    bits = signbit(real) ? HALF_SIGN : 0;
    if (!isfinite(real)) return bits | HALF_INFINITY | (isnan(real) ? 1 << (HALF_FRACTION_BITS - 1) : 0);
    int scale = real == 0 ? 0 : KN_MAX(ilogb(real) - HALF_FRACTION_BITS - HALF_LOWEST_EXPONENT, 0);
    return bits | (((uint64_t)scale << HALF_FRACTION_BITS) +
                   (uint64_t)ldexp(fabs(real), -scale - HALF_LOWEST_EXPONENT));
}

kn_number kn_number_load(const void *data, kerna_dtype dtype, bool swapped) {
    if (dtype == KERNA_BOOL) return (kn_number){*(const uint8_t *)data != 0};
    uint64_t bits;
    memcpy(&bits, data, sizeof bits);
    if (swapped) bits = __builtin_bswap64(bits);
    /* A float's bits are the low half of its number. */
    return (kn_number){dtype == KERNA_INT64 ? (kn_integer)(int64_t)bits : (kn_integer)bits};
}
