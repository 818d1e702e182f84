/* Sends each maths op to its emitter, and holds the helpers that the emitters share. */
#include "codegen/maths.h"

/* Evaluates the polynomial whose coefficients are terms[first], terms[first + step], ... by Horner's rule. */
static kn_value horner(kn_ir *ir, kn_polynomial polynomial, kn_value x, int first, int step) {
    kn_value term = kn_real_like(x, polynomial.terms[first]);
    if (first + step >= polynomial.count) return term;
    return kn_mul_add(ir, horner(ir, polynomial, x, first + step, step), x, term);
}

kn_value kn_evaluate_polynomial(kn_ir *ir, kn_polynomial polynomial, kn_value x) {
    /* A long polynomial is split into its odd and even terms, each a polynomial in x * x. That costs one
     * more multiplication, but the CPU can work on the two halves at the same time. */
    enum { LONG_POLYNOMIAL = 7 };
    if (polynomial.count < LONG_POLYNOMIAL) return horner(ir, polynomial, x, 0, 1);
    kn_value square = kn_mul(ir, x, x), odd = horner(ir, polynomial, square, 1, 2);
    kn_value rest = kn_mul_add(ir, horner(ir, polynomial, square, 2, 2), x, odd);
    return kn_mul_add(ir, rest, x, kn_real_like(x, polynomial.terms[0]));
}

kn_value kn_add_series(kn_ir *ir, kn_value x, kn_polynomial polynomial, kn_value z) {
    kn_value scale = kn_mul(ir, x, z);
    return kn_mul_add(ir, scale, kn_evaluate_polynomial(ir, polynomial, z), x);
}

double kn_rounder(kn_value like) {
    return ldexp(1.5, kn_fraction_bits(like));
}

/* Splits a float64 into a high and a low part of at most 26 bits each, so that the product of any two
 * parts is exact. Dekker's product is built on this. */
static kn_pair halves_of(kn_ir *ir, kn_value x) {
    kn_value spread = kn_times(ir, x, 0x1p27 + 1);
    kn_value high = kn_sub(ir, spread, kn_sub(ir, spread, x));
    return (kn_pair){high, kn_sub(ir, x, high)};
}

kn_pair kn_exact_product(kn_ir *ir, kn_value a, kn_value b) {
    kn_value rounded = kn_mul(ir, a, b), lost = kn_neg(ir, rounded);
    if (ir->machine->has_fma) return (kn_pair){rounded, kn_mul_add(ir, a, b, lost)};
    kn_pair first = halves_of(ir, a), second = halves_of(ir, b);
    lost = kn_mul_add(ir, first.rounded, second.rounded, lost);
    lost = kn_mul_add(ir, first.rounded, second.lost, lost);
    lost = kn_mul_add(ir, first.lost, second.rounded, lost);
    return (kn_pair){rounded, kn_mul_add(ir, first.lost, second.lost, lost)};
}

kn_pair kn_multiply_pairs(kn_ir *ir, kn_pair a, kn_pair b) {
    kn_pair product = kn_exact_product(ir, a.rounded, b.rounded);
    product.lost = kn_mul_add(ir, a.rounded, b.lost, kn_mul_add(ir, a.lost, b.rounded, product.lost));
    return product;
}

kn_value kn_exact_residual(kn_ir *ir, kn_value a, kn_value b, kn_value c) {
    if (ir->machine->has_fma) return kn_mul_add(ir, kn_neg(ir, a), b, c);
    kn_pair product = kn_exact_product(ir, a, b);
    return kn_sub(ir, kn_sub(ir, c, product.rounded), product.lost);
}

kn_pair kn_exact_sum(kn_ir *ir, kn_value a, kn_value b) {
    kn_value rounded = kn_add(ir, a, b);
    return (kn_pair){rounded, kn_add(ir, kn_sub(ir, a, rounded), b)};
}

kn_value kn_emit_maths(kn_ir *ir, kn_op op, kn_value a, kn_value b) {
    switch (op) {
    case KN_OP_POWER: return kn_emit_power(ir, a, b);
    case KN_OP_EXP: return kn_emit_exp(ir, a);
    case KN_OP_EXP2: return kn_emit_exp2(ir, a);
    case KN_OP_EXPM1: return kn_emit_expm1(ir, a);
    case KN_OP_SIGMOID: return kn_emit_sigmoid(ir, a);
    case KN_OP_SINH: return kn_emit_sinh(ir, a);
    case KN_OP_COSH: return kn_emit_cosh(ir, a);
    case KN_OP_TANH: return kn_emit_tanh(ir, a);
    case KN_OP_ERF: return kn_emit_erf(ir, a);
    case KN_OP_ERFC: return kn_emit_outside(ir, KN_FUNCTION_ERFC, a, KN_NO_VALUE);
    case KN_OP_NDTR: return kn_emit_ndtr(ir, a);
    case KN_OP_CBRT: return kn_emit_outside(ir, KN_FUNCTION_CBRT, a, KN_NO_VALUE);
    case KN_OP_LOG: return kn_emit_log(ir, a);
    case KN_OP_LOG2: return kn_emit_log2(ir, a);
    case KN_OP_LOG10: return kn_emit_log10(ir, a);
    case KN_OP_LOG1P: return kn_emit_log1p(ir, a);
    case KN_OP_ARCSINH: return kn_emit_arcsinh(ir, a);
    case KN_OP_ARCCOSH: return kn_emit_arccosh(ir, a);
    case KN_OP_ARCTANH: return kn_emit_arctanh(ir, a);
    case KN_OP_LOGADDEXP: return kn_emit_logaddexp(ir, a, b);
    case KN_OP_SIN: return kn_emit_sin(ir, a);
    case KN_OP_COS: return kn_emit_cos(ir, a);
    case KN_OP_TAN: return kn_emit_tan(ir, a);
    case KN_OP_ARCSIN: return kn_emit_arcsin(ir, a);
    case KN_OP_ARCCOS: return kn_emit_arccos(ir, a);
    case KN_OP_ARCTAN: return kn_emit_arctan(ir, a);
    case KN_OP_ARCTAN2: return kn_emit_arctan2(ir, a, b);
    case KN_OP_HYPOT: return kn_emit_hypot(ir, a, b);
    default: kn_raise(KERNA_ERROR_COMPILE, "%s has no code for floats", kn_ops[op].name);
    }
}
