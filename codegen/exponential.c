/* exp, and the functions that are built on it.
 *
 * The range reduction writes x as n ln 2 + rest, where n is the integer nearest to x / ln 2. Then exp(x)
 * is 2 ** n * exp(rest). A polynomial gives exp(rest), and 2 ** n is made by writing n into a float's
 * exponent field. For example, x = 10 has n = 14 and rest = 0.296, so exp(10) = 16384 * 1.344. */
#include "codegen/coefficients.h"
#include "codegen/maths.h"

/* x = n ln 2 + rest, for an integer n and |rest| <= ln 2 / 2. */
typedef struct reduced {
    kn_value n, rest;
    kn_value biased; /* an integer whose low bits are n plus the bias that was asked for */
} reduced;

/* Normally n ln 2 is subtracted in two pieces, which keeps `rest` accurate when n is large. A rough
 * reduction uses one piece. That is enough for a function such as tanh, which is almost constant where n
 * is large. */
static reduced reduce(kn_ir *ir, kn_value x, int bias, bool is_rough) {
    double rounder = kn_rounder(x) + bias;
    kn_value sum = kn_mul_add(ir, x, kn_real_like(x, M_LOG2E), kn_real_like(x, rounder));
    kn_value n = kn_plus(ir, sum, -rounder), biased = kn_bits(ir, sum);
    if (is_rough) return (reduced){n, kn_mul_add(ir, n, kn_real_like(x, -M_LN2), x), biased};
    kn_value rest = kn_mul_add(ir, n, kn_neg(ir, kn_ln2_head(x)), x);
    return (reduced){n, kn_mul_add(ir, n, kn_neg(ir, kn_ln2_tail(x)), rest), biased};
}

/* 2 ** n, from an integer whose low bits are n plus the exponent bias. The shift discards its other bits. */
static kn_value power_of_two(kn_ir *ir, kn_value biased) {
    return kn_from_bits(ir, kn_shift_left(ir, biased, kn_fraction_bits(biased)));
}

/* Arguments are clamped to this magnitude, which is well past the point where exp overflows or rounds to
 * zero. */
static double exp_limit(kn_value like) {
    return kn_is_double(like) ? 800 : 120;
}

static kn_value within_exp_limit(kn_ir *ir, kn_value x) {
    return kn_at_most(ir, kn_at_least(ir, x, -exp_limit(x)), exp_limit(x));
}

/* near_one * 2 ** (n + shift). The reduction must have had twice the exponent bias, plus the shift. */
static kn_value scale_up(kn_ir *ir, kn_value near_one, reduced parts, int shift) {
    if (ir->machine->has_avx512)
        return kn_avx512_scale(ir, near_one, shift ? kn_plus(ir, parts.n, shift) : parts.n);
    /* 2 ** n may be out of range, so this multiplies by two powers of about n / 2, with one bias each. */
    kn_value half = kn_shift_right(ir, parts.biased, 1, false);
    kn_value partly = kn_mul(ir, near_one, power_of_two(ir, half));
    return kn_mul(ir, partly, power_of_two(ir, kn_sub(ir, parts.biased, half)));
}

static kn_value exp_near_zero(kn_ir *ir, kn_value x) {
    kn_value one = kn_real_like(x, 1);
    kn_value slope = kn_mul_add(ir, kn_evaluate_polynomial(ir, KN_FIT(exp, x), x), x, one);
    return kn_mul_add(ir, slope, x, one);
}

/* exp(x) * 2 ** shift, for |x| <= exp_limit. */
static kn_value scaled_exp(kn_ir *ir, kn_value x, int shift) {
    reduced parts = reduce(ir, x, 2 * kn_exponent_bias(x) + shift, false);
    return scale_up(ir, exp_near_zero(ir, parts.rest), parts, shift);
}

/* (exp(x) - 1) * 2 ** shift, where exp(x) * 2 ** shift is a normal float. */
static kn_value scaled_expm1(kn_ir *ir, kn_value x, int shift, bool is_rough) {
    reduced parts = reduce(ir, x, kn_exponent_bias(x) + shift, is_rough);
    kn_value small = kn_add_series(ir, parts.rest, KN_FIT(exp, x), parts.rest);
    kn_value scale = power_of_two(ir, parts.biased);
    return kn_mul_add(ir, small, scale, kn_plus(ir, scale, -ldexp(1, shift)));
}

kn_value kn_emit_exp(kn_ir *ir, kn_value x) {
    return scaled_exp(ir, within_exp_limit(ir, x), 0);
}

/* The sum 1 + rest + rest^2 P(rest) is rounded only once. So a result that a float holds comes out exactly.
 */
kn_value kn_emit_precise_exp(kn_ir *ir, kn_pair x) {
    kn_value bounded = within_exp_limit(ir, x.rounded), zero = kn_real_like(bounded, 0);
    kn_value lost = kn_select(ir, kn_real_compare(ir, bounded, LLVMRealOEQ, x.rounded), x.lost, zero);
    reduced parts = reduce(ir, bounded, 2 * kn_exponent_bias(bounded), false);
    kn_pair rest = kn_exact_sum(ir, kn_mul_add(ir, parts.n, kn_neg(ir, kn_ln2_head(bounded)), bounded),
                                kn_mul_add(ir, parts.n, kn_neg(ir, kn_ln2_tail(bounded)), lost));
    kn_pair linear = kn_exact_sum(ir, kn_real_like(bounded, 1), rest.rounded);
    kn_value curve = kn_evaluate_polynomial(ir, KN_POLYNOMIAL(exp_double), rest.rounded);
    kn_value small =
        kn_mul_add(ir, kn_mul(ir, rest.rounded, rest.rounded), curve, kn_add(ir, linear.lost, rest.lost));
    return scale_up(ir, kn_add(ir, linear.rounded, small), parts, 0);
}

kn_value kn_emit_exp2(kn_ir *ir, kn_value x) {
    double limit = floor(exp_limit(x) * M_LOG2E), rounder = kn_rounder(x) + 2 * kn_exponent_bias(x);
    kn_value bounded = kn_at_most(ir, kn_at_least(ir, x, -limit), limit);
    kn_value sum = kn_plus(ir, bounded, rounder), n = kn_plus(ir, sum, -rounder);
    reduced parts = {n, kn_times(ir, kn_sub(ir, bounded, n), M_LN2), kn_bits(ir, sum)};
    return scale_up(ir, exp_near_zero(ir, parts.rest), parts, 0);
}

/* 2 ** n can overflow while the result is still finite, so this computes half of the result and doubles
 * it. Halving a tiny x could lose its last bit, but there expm1(x) is x itself. */
kn_value kn_emit_expm1(kn_ir *ir, kn_value x) {
    enum { SATURATED = -40 };                        /* expm1 rounds to -1 before this */
    double overflowing = kn_is_double(x) ? 710 : 89; /* the first integer whose expm1 is infinite */
    kn_value bounded = kn_at_most(ir, kn_at_least(ir, x, SATURATED), overflowing);
    kn_value result = kn_times(ir, scaled_expm1(ir, bounded, -1, false), 2);
    return kn_select(ir, kn_real_is(ir, kn_abs(ir, x), LLVMRealOLT, 0x1p-60), x, result);
}

/* With e = exp(-|x|), the sigmoid is e / (1 + e) for a negative x, and 1 / (1 + e) otherwise. This form
 * cannot overflow, and it keeps results that are subnormal. */
kn_value kn_emit_sigmoid(kn_ir *ir, kn_value x) {
    kn_value e = scaled_exp(ir, kn_at_least(ir, kn_neg(ir, kn_abs(ir, x)), -exp_limit(x)), 0);
    kn_value numerator = kn_select(ir, kn_real_is(ir, x, LLVMRealOLT, 0), e, kn_real_like(x, 1));
    return kn_div(ir, numerator, kn_plus(ir, e, 1));
}

/* (exp(|x|) + sign * exp(-|x|)) / 2. The halving is done inside exp, so that nothing overflows before the
 * result does. */
static kn_value hyperbolic(kn_ir *ir, kn_value x, double sign) {
    kn_value half = scaled_exp(ir, kn_at_most(ir, kn_abs(ir, x), exp_limit(x)), -1);
    return kn_add(ir, half, kn_div(ir, kn_real_like(x, sign / 4), half));
}

kn_value kn_emit_cosh(kn_ir *ir, kn_value x) {
    return hyperbolic(ir, x, 1);
}

/* Below 1 the two exponentials would cancel, so a polynomial is used there. */
kn_value kn_emit_sinh(kn_ir *ir, kn_value x) {
    kn_value size = kn_abs(ir, x), small = kn_add_series(ir, size, KN_FIT(sinh, x), kn_mul(ir, x, x));
    kn_value large = hyperbolic(ir, x, -1);
    return kn_copysign(ir, kn_select(ir, kn_real_is(ir, size, LLVMRealOLT, 1), small, large), x);
}

/* tanh(|x|) = t / (t + 2), where t = expm1(2 |x|). */
kn_value kn_emit_tanh(kn_ir *ir, kn_value x) {
    enum { SATURATED = 20 }; /* tanh rounds to 1 before this */
    kn_value size = kn_at_most(ir, kn_abs(ir, x), SATURATED);
    kn_value t = scaled_expm1(ir, kn_add(ir, size, size), 0, true);
    return kn_copysign(ir, kn_div(ir, t, kn_plus(ir, t, 2)), x);
}

/* One polynomial serves below 1, and from there on another gives the logarithm of 1 - erf(|x|). */
static kn_value float64_erf(kn_ir *ir, kn_value x) {
    enum { SATURATED = 6, FAR_CENTRE = 2 };
    kn_value size = kn_at_most(ir, kn_abs(ir, x), SATURATED);
    kn_value excess = kn_evaluate_polynomial(ir, KN_POLYNOMIAL(erf_near_double), kn_mul(ir, size, size));
    kn_value logarithm =
        kn_evaluate_polynomial(ir, KN_POLYNOMIAL(erf_far_double), kn_plus(ir, size, -FAR_CENTRE));
    kn_value near = kn_mul_add(ir, size, excess, size), far = scaled_expm1(ir, logarithm, 0, true);
    return kn_copysign(ir, kn_select(ir, kn_real_is(ir, size, LLVMRealOLT, 1), near, far), x);
}

/* In float32, erf(|x|) = 1 - exp(-exponent), where the exponent is a polynomial in |x|. */
kn_value kn_emit_erf(kn_ir *ir, kn_value x) {
    enum { SATURATED = 4 }; /* in float32, erf rounds to 1 before this */
    if (kn_is_double(x)) return float64_erf(ir, x);
    kn_value size = kn_at_most(ir, kn_abs(ir, x), SATURATED);
    kn_value exponent =
        kn_mul_add(ir, size, kn_evaluate_polynomial(ir, KN_POLYNOMIAL(erf_float), size), size);
    return kn_copysign(ir, scaled_expm1(ir, kn_neg(ir, exponent), 0, true), x);
}
