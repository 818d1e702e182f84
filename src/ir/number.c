#include "ir/number.h"

#include "codegen/evaluate.h"
#include "numpy/promotion.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { INTEGER_BITS = 128 };

kn_integer kn_highest(kerna_dtype dtype) {
    return ((kn_integer)1 << (8 * kn_size(dtype) - kn_is_signed(dtype))) - 1;
}

kn_integer kn_lowest(kerna_dtype dtype) {
    return kn_is_signed(dtype) ? -kn_highest(dtype) - 1 : 0;
}

static double real_remainder(double a, double b) {
    double rest = fmod(a, b);
    if (rest == 0) return copysign(0, b);
    return (rest < 0) != (b < 0) ? rest + b : rest;
}

static double real_floor_divide(double a, double b) {
    if (b == 0) return a / b;
    double rest = fmod(a, b);
    double quotient = (a - rest) / b;
    if (rest != 0 && (rest < 0) != (b < 0)) quotient -= 1;
    if (quotient == 0) return copysign(0, a / b);
    double whole = floor(quotient);
    return quotient - whole > 0.5 ? whole + 1 : whole;
}

static double (*const unary_functions[KN_OP_COUNT])(double) = {
    [KN_OP_ABS] = fabs,  [KN_OP_SQRT] = sqrt,   [KN_OP_FLOOR] = floor,
    [KN_OP_CEIL] = ceil, [KN_OP_TRUNC] = trunc, [KN_OP_RINT] = rint,
};

static double (*const binary_functions[KN_OP_COUNT])(double, double) = {
    [KN_OP_FLOOR_DIVIDE] = real_floor_divide,
    [KN_OP_REMAINDER] = real_remainder,
    [KN_OP_FMOD] = fmod,
    [KN_OP_COPYSIGN] = copysign,
};

static bool fits_float32(double x) {
    return (float)x == x || isnan(x);
}

static double apply_maths(kn_target target, kn_op op, kn_type type, double a, double b) {
    bool is_narrow = type == KERNA_FLOAT32 && fits_float32(a) && fits_float32(b);
    return kn_evaluate_maths(target, op, is_narrow ? KERNA_FLOAT32 : KERNA_FLOAT64, a, b);
}

static double apply_real(kn_op op, double a, double b) {
    switch (op) {
    case KN_OP_ADD: return a + b;
    case KN_OP_SUBTRACT: return a - b;
    case KN_OP_MULTIPLY: return a * b;
    case KN_OP_DIVIDE: return a / b;
    case KN_OP_NEGATIVE: return -a;
    case KN_OP_MINIMUM: return a < b || isnan(a) ? a : b;
    case KN_OP_MAXIMUM: return a > b || isnan(a) ? a : b;
    default: return unary_functions[op] ? unary_functions[op](a) : binary_functions[op](a, b);
    }
}

static bool integer_power(kn_integer base, kn_integer exponent, kn_integer *result) {
    for (*result = 1; exponent > 0; exponent /= 2) {
        if (exponent % 2 && __builtin_mul_overflow(*result, base, result)) return false;
        if (exponent > 1 && __builtin_mul_overflow(base, base, &base)) return false;
    }
    return true;
}

static bool integer_divide(kn_op op, kn_integer a, kn_integer b, kn_integer *result) {
    *result = 0;
    if (b == 0) return true;
    if (b == -1) return op != KN_OP_FLOOR_DIVIDE || !__builtin_sub_overflow(0, a, result);
    kn_integer rest = a % b;
    bool rounds_down = op != KN_OP_FMOD && rest != 0 && (rest < 0) != (b < 0);
    *result = op == KN_OP_FLOOR_DIVIDE ? a / b - rounds_down : rest + (rounds_down ? b : 0);
    return true;
}

static bool shift_left(kn_integer a, kn_integer count, kn_integer *result) {
    *result = 0;
    if (a == 0 || count < 0) return true;
    return count < INTEGER_BITS - 1 && !__builtin_mul_overflow(a, (kn_integer)1 << count, result);
}

static bool apply_integer(kn_op op, kn_type type, kn_integer a, kn_integer b, kn_integer *result) {
    switch (op) {
    case KN_OP_ADD: return !__builtin_add_overflow(a, b, result);
    case KN_OP_SUBTRACT: return !__builtin_sub_overflow(a, b, result);
    case KN_OP_MULTIPLY: return !__builtin_mul_overflow(a, b, result);
    case KN_OP_NEGATIVE: return !__builtin_sub_overflow(0, a, result);
    case KN_OP_ABS: return !__builtin_mul_overflow(a, a < 0 ? -1 : 1, result);
    case KN_OP_POWER: return integer_power(a, b, result);
    case KN_OP_LEFT_SHIFT: return shift_left(a, b, result);
    case KN_OP_RIGHT_SHIFT: *result = a >> (b >= 0 && b < INTEGER_BITS ? b : INTEGER_BITS - 1); return true;
    case KN_OP_MINIMUM: *result = a < b ? a : b; return true;
    case KN_OP_MAXIMUM: *result = a > b ? a : b; return true;
    case KN_OP_AND: *result = a & b; return true;
    case KN_OP_OR: *result = a | b; return true;
    case KN_OP_XOR: *result = a ^ b; return true;
    case KN_OP_INVERT: *result = type == KN_WEAK_BOOL ? !a : ~a; return true;
    default: return integer_divide(op, a, b, result);
    }
}

static bool compare(kn_op op, bool real, kn_number a, kn_number b) {
    bool less = real ? a.real < b.real : a.integer < b.integer;
    bool equal = real ? a.real == b.real : a.integer == b.integer;
    switch (op) {
    case KN_OP_EQUAL: return equal;
    case KN_OP_NOT_EQUAL: return !equal;
    case KN_OP_LESS: return less;
    default: return less || equal;
    }
}

bool kn_number_apply(kn_target target, kn_op op, kn_type type, const kn_number *operands, kn_number *result) {
    kn_number a = operands[0], b = operands[kn_ops[op].arity > 1];
    bool is_real = kn_type_is_float(type);
    *result = (kn_number){0};
    if (op == KN_OP_WHERE)
        *result = a.integer ? b : operands[2];
    else if (kn_ops[op].flags & KN_GIVES_BOOL)
        result->integer = compare(op, is_real, a, b);
    else if (is_real && kn_ops[op].flags & KN_INEXACT)
        *result = kn_real(apply_maths(target, op, type, a.real, b.real));
    else if (is_real)
        *result = kn_real(apply_real(op, a.real, b.real));
    else
        return apply_integer(op, kn_weak_type(type), a.integer, b.integer, &result->integer);
    return true;
}

static double round_to_half(double x, kn_type dtype) {
    if (x == 0 || !isfinite(x)) return x;
    int fraction_bits = dtype == KERNA_FLOAT16 ? 10 : 7;
    int top_exponent = dtype == KERNA_FLOAT16 ? 15 : FLT_MAX_EXP - 1;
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

enum { HALF_SIGN = 0x8000, HALF_INFINITY = 0x7c00, HALF_FRACTION_BITS = 10, HALF_LOWEST_EXPONENT = -24 };

double kn_real_from_bits(uint64_t bits, kerna_dtype dtype) {
    union {
        uint64_t bits;
        float narrow;
        double wide;
    } number = {dtype == KERNA_BFLOAT16 ? bits << 16 : bits};
    if (dtype != KERNA_FLOAT16) return dtype == KERNA_FLOAT64 ? number.wide : number.narrow;
    int magnitude = (int)(bits & (HALF_SIGN - 1)), scale = magnitude >> HALF_FRACTION_BITS;
    scale -= scale > 0;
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
    int scale = real == 0 ? 0 : ilogb(real) - HALF_FRACTION_BITS - HALF_LOWEST_EXPONENT;
    scale = scale < 0 ? 0 : scale;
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
