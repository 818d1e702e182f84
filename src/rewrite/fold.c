#include "rewrite/fold.h"

#include "codegen/evaluate.h"

#include <math.h>

enum { INTEGER_BITS = 128 };

/* Floats, with Python's signs for // and % */

static double real_remainder(double a, double b) {
    double rest = fmod(a, b);
    if (rest == 0) return copysign(0, b);
    return (rest < 0) != (b < 0) ? rest + b : rest;
}

static double rounded(kn_type type, double value) {
    return type == KERNA_FLOAT32 ? (float)value : value;
}

/* Each step is rounded to the type, as a kernel's is. */
static double real_floor_divide(kn_type type, double a, double b) {
    if (b == 0) return a / b;
    double rest = fmod(a, b);
    double quotient = rounded(type, rounded(type, a - rest) / b);
    if (rest != 0 && (rest < 0) != (b < 0)) quotient = rounded(type, quotient - 1);
    if (quotient == 0) return copysign(0, a / b);
    double whole = floor(quotient);
    return quotient - whole > 0.5 ? whole + 1 : whole;
}

static bool fits_float32(double x) {
    return (float)x == x || isnan(x);
}

static double apply_maths(kn_target target, kn_op op, kn_type type, double a, double b) {
    bool is_narrow = type == KERNA_FLOAT32 && fits_float32(a) && fits_float32(b);
    return kn_evaluate_maths(target, op, is_narrow ? KERNA_FLOAT32 : KERNA_FLOAT64, a, b);
}

static double apply_real(kn_op op, kn_type type, double a, double b) {
    switch (op) {
    case KN_OP_ADD: return a + b;
    case KN_OP_SUBTRACT: return a - b;
    case KN_OP_MULTIPLY: return a * b;
    case KN_OP_DIVIDE: return a / b;
    case KN_OP_NEGATIVE: return -a;
    case KN_OP_MINIMUM: return a < b || isnan(a) ? a : b;
    case KN_OP_MAXIMUM: return a > b || isnan(a) ? a : b;
    case KN_OP_FLOOR_DIVIDE: return real_floor_divide(type, a, b);
    case KN_OP_REMAINDER: return real_remainder(a, b);
    case KN_OP_FMOD: return fmod(a, b);
    case KN_OP_COPYSIGN: return copysign(a, b);
    case KN_OP_ABS: return fabs(a);
    case KN_OP_SQRT: return sqrt(a);
    case KN_OP_FLOOR: return floor(a);
    case KN_OP_CEIL: return ceil(a);
    case KN_OP_TRUNC: return trunc(a);
    case KN_OP_RINT: return rint(a);
    default: return NAN;
    }
}

/* Integers. Each of these returns false if its result overflows. */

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
    if (op == KN_OP_FLOOR_DIVIDE)
        *result = rounds_down ? a / b - 1 : a / b;
    else
        *result = rounds_down ? rest + b : rest;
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
    case KN_OP_FLOOR_DIVIDE:
    case KN_OP_REMAINDER:
    case KN_OP_FMOD: return integer_divide(op, a, b, result);
    default: return false;
    }
}

static bool compare(kn_op op, bool is_real, kn_number a, kn_number b) {
    bool less = is_real ? a.real < b.real : a.integer < b.integer;
    bool equal = is_real ? a.real == b.real : a.integer == b.integer;
    switch (op) {
    case KN_OP_EQUAL: return equal;
    case KN_OP_NOT_EQUAL: return !equal;
    case KN_OP_LESS: return less;
    default: return less || equal;
    }
}

bool kn_number_apply(kn_target target, kn_op op, kn_type type, const kn_number *operands, kn_number *result) {
    kn_number a = operands[0], b = kn_ops[op].arity > 1 ? operands[1] : a;
    bool is_real = kn_type_is_float(type);
    *result = (kn_number){0};
    if (op == KN_OP_WHERE)
        *result = a.integer ? b : operands[2];
    else if (kn_ops[op].flags & KN_GIVES_BOOL)
        result->integer = compare(op, is_real, a, b);
    else if (is_real && kn_ops[op].flags & KN_INEXACT)
        *result = kn_real(apply_maths(target, op, type, a.real, b.real));
    else if (is_real)
        *result = kn_real(apply_real(op, type, a.real, b.real));
    else
        return apply_integer(op, kn_weak_type(type), a.integer, b.integer, &result->integer);
    return true;
}

/* As a kernel's cast: floats saturate, NaN gives 0, and integers wrap. */
static kn_number cast_as_kernel(kn_number value, kerna_dtype from, kerna_dtype to) {
    if (kn_is_float(from) && kn_type_is_integer(to)) {
        if (isnan(value.real)) return (kn_number){0};
        kn_integer whole = (kn_integer)fmax(fmin(value.real, 0x1p64), -0x1p64);
        return (kn_number){KN_MAX(KN_MIN(whole, kn_highest(to)), kn_lowest(to))};
    }
    /* Going by way of a double would round twice. */
    if (kn_type_is_integer(from) && to == KERNA_FLOAT32) return kn_real((float)value.integer);
    kn_number result;
    kn_number_cast(value, kn_weak_type(from), kn_is_half(to) ? (kn_type)to : kn_weak_type(to), &result);
    if (to == KERNA_FLOAT32) return kn_real((float)result.real);
    return kn_is_float(to) ? result : (kn_number){kn_wrap_integer(result.integer, to)};
}

bool kn_evaluate_map(kn_target target, const kn_tensor *map, const kn_number *operands, kn_number *result) {
    if (kn_ops[map->op].flags & KN_UNFOLDED) return false;
    kerna_dtype operand_dtype = map->args[map->arg_count - 1]->dtype;
    if (map->op == KN_OP_CAST) {
        *result = cast_as_kernel(operands[0], operand_dtype, map->dtype);
        return true;
    }
    kn_number exact;
    if (!kn_number_apply(target, map->op, operand_dtype, operands, &exact)) return false;
    *result = cast_as_kernel(exact, map->dtype, map->dtype);
    return true;
}
