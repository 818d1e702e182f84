/* log, and the functions that are built on it.
 *
 * The range reduction writes x as mantissa * 2 ** exponent, with the mantissa close to 1. Then log(x) is
 * exponent * ln 2 + log(mantissa), and a polynomial gives the second term. For example, 100 is 0.78125 * 2
 * ** 7, so log(100) = 7 * 0.6931 - 0.2469. */
#include "codegen/coefficients.h"
#include "codegen/maths.h"

#include <float.h>

/* x = mantissa * 2 ** exponent, with the mantissa in [0.75, 1.5). Where log(x) is infinite or NaN, one of
 * the two parts is too, so the later steps give that result without a special case. */
typedef struct split {
    kn_value mantissa, exponent;
} split;

/* A mantissa below 1 has the exponent -1 itself, and subtracting that makes up for it. */
static split split_with_avx512(kn_ir *ir, kn_value x) {
    kn_value mantissa = kn_avx512_significand_near_one(ir, x), whole = kn_avx512_exponent(ir, x);
    return (split){mantissa, kn_sub(ir, whole, kn_avx512_exponent(ir, mantissa))};
}

static split split_with_integers(kn_ir *ir, kn_value x) {
    int fraction = kn_fraction_bits(x);
    kn_value is_tiny = kn_real_is(ir, x, LLVMRealOLT, kn_is_double(x) ? DBL_MIN : FLT_MIN);
    kn_value normal = kn_select(ir, is_tiny, kn_times(ir, x, ldexp(1, fraction)), x);
    /* Adding 0.5 to the fraction carries into the exponent field just when the significand is 1.5 or more.
     * The remaining fraction bits are then the mantissa's distance from 0.75, counted in floats. */
    kn_value bits = kn_bits(ir, normal), step = kn_integer_like(bits, (uint64_t)1 << (fraction - 1));
    kn_value stepped = kn_add(ir, bits, step);
    kn_value low = kn_mask(ir, stepped, ((uint64_t)1 << fraction) - 1);
    kn_value mantissa = kn_from_bits(ir, kn_add(ir, low, kn_bits(ir, kn_real_like(x, 0.75))));

    /* The exponent field becomes a float by being written into the low bits of the rounder. Subtracting
     * then removes the rounder, the bias, and the scaling that a subnormal x was given. */
    kn_value field = kn_shift_right(ir, stepped, fraction, false);
    kn_value raised = kn_from_bits(ir, kn_or(ir, field, kn_bits(ir, kn_real_like(x, kn_rounder(x)))));
    double excess = kn_rounder(x) + kn_exponent_bias(x);
    kn_value exponent = kn_sub(
        ir, raised, kn_select(ir, is_tiny, kn_real_like(x, excess + fraction), kn_real_like(x, excess)));
    exponent = kn_select(ir, kn_real_is(ir, x, LLVMRealOLT, INFINITY), exponent, x);
    kn_value failure =
        kn_select(ir, kn_real_is(ir, x, LLVMRealOEQ, 0), kn_real_like(x, -INFINITY), kn_real_like(x, NAN));
    return (split){mantissa, kn_select(ir, kn_real_is(ir, x, LLVMRealOLE, 0), failure, exponent)};
}

static split split_near_one(kn_ir *ir, kn_value x) {
    return ir->machine->has_avx512 ? split_with_avx512(ir, x) : split_with_integers(ir, x);
}

/* log(x) is exponent * ln 2 + f + factor * curve, where 1 + f is the mantissa. The last term is the least. */
typedef struct log_terms {
    kn_value exponent, f, factor, curve;
} log_terms;

static log_terms terms_of_log(kn_ir *ir, kn_value x) {
    split parts = split_near_one(ir, x);
    kn_value f = kn_plus(ir, parts.mantissa, -1);
    if (!kn_is_double(f))
        return (log_terms){parts.exponent, f, kn_mul(ir, f, f),
                           kn_evaluate_polynomial(ir, KN_POLYNOMIAL(log1p_float), f)};
    /* In float64 that polynomial would need twenty terms. With s = f / (2 + f), log(1 + f) is 2 s + s^3
     * P(s^2), which needs far fewer. The first term is computed as f - s f, which equals 2 s but is less
     * affected by the rounding of the division. */
    kn_value s = kn_div(ir, f, kn_plus(ir, f, 2)), z = kn_mul(ir, s, s);
    kn_value series = kn_evaluate_polynomial(ir, KN_POLYNOMIAL(log_ratio_double), z);
    return (log_terms){parts.exponent, f, s, kn_mul_add(ir, z, series, kn_neg(ir, f))};
}

kn_value kn_emit_rough_log(kn_ir *ir, kn_value x) {
    log_terms t = terms_of_log(ir, x);
    return kn_mul_add(ir, t.exponent, kn_real_like(x, M_LN2), kn_mul_add(ir, t.factor, t.curve, t.f));
}

/* Programs often take floor(log(x) / log(base)), where one logarithm may come from libm, so a last bit can
 * matter. To agree with libm more often, the small terms are summed first, and only the final addition has
 * a significant rounding error. */
kn_value kn_emit_log(kn_ir *ir, kn_value x) {
    log_terms t = terms_of_log(ir, x);
    kn_value head = kn_ln2_head(x), small = kn_mul(ir, t.exponent, kn_ln2_tail(x));
    small = kn_mul_add(ir, t.factor, t.curve, small);
    if (!kn_is_double(x)) return kn_mul_add(ir, t.exponent, head, kn_add(ir, t.f, small));
    kn_value large = kn_mul_add(ir, t.exponent, head, t.f);
    kn_value lost = kn_add(ir, kn_mul_add(ir, t.exponent, head, kn_neg(ir, large)), t.f);
    small = kn_add(ir, small, lost);
    /* An infinite exponent makes `small` NaN. Replacing it lets the infinity in `large` be the result. */
    small = kn_select(ir, kn_real_is(ir, small, LLVMRealOLT, 1), small, kn_real_like(x, 1));
    return kn_add(ir, large, small);
}

kn_value kn_emit_log2(kn_ir *ir, kn_value x) {
    log_terms t = terms_of_log(ir, x);
    return kn_mul_add(ir, kn_mul_add(ir, t.factor, t.curve, t.f), kn_real_like(x, M_LOG2E), t.exponent);
}

/* log10(2) is split as ln 2 is, and the small terms are summed first. So a power of ten gives a whole number.
 */
kn_value kn_emit_log10(kn_ir *ir, kn_value x) {
    double head = kn_is_double(x) ? 0x1.34413509f6p-2 : 0x1.3441p-2;
    double tail = kn_is_double(x) ? 0x1.9fef311f12b36p-42 : 0x1.a84fbcff7989p-21;
    log_terms t = terms_of_log(ir, x);
    /* What rounding has taken from M_LOG10E */
    double scale_tail = kn_is_double(x) ? 0x1.95355baaafad3p-57 : -0x1.5b235e39ab2a9p-27;
    kn_value small = kn_mul_add(ir, t.f, kn_real_like(x, scale_tail), kn_times(ir, t.exponent, tail));
    small = kn_mul_add(ir, kn_times(ir, t.factor, M_LOG10E), t.curve, small);
    return kn_mul_add(ir, t.exponent, kn_real_like(x, head),
                      kn_mul_add(ir, t.f, kn_real_like(x, M_LOG10E), small));
}

/* f / (2 + f) */
static kn_pair precise_ratio(kn_ir *ir, kn_value f) {
    kn_pair sum = kn_exact_sum(ir, kn_real_like(f, 2), f);
    kn_value inverse = kn_div(ir, kn_real_like(f, 1), sum.rounded), rounded = kn_mul(ir, f, inverse);
    kn_value rest =
        kn_mul_add(ir, kn_neg(ir, rounded), sum.lost, kn_exact_residual(ir, rounded, sum.rounded, f));
    return (kn_pair){rounded, kn_mul(ir, rest, inverse)};
}

/* s^3 (2/3 + s^2 P(s^2)) */
static kn_pair precise_series(kn_ir *ir, kn_value s, kn_pair square) {
    const double two_thirds_tail = 0x1.5555555555555p-55;
    kn_pair cube = kn_exact_product(ir, square.rounded, s);
    cube.lost = kn_mul_add(ir, square.lost, s, cube.lost);
    kn_value rest = kn_evaluate_polynomial(ir, KN_POLYNOMIAL(log_ratio_rest_double), square.rounded);
    kn_pair factor = kn_exact_sum(ir, kn_real_like(s, 2.0 / 3),
                                  kn_mul_add(ir, square.rounded, rest, kn_real_like(s, two_thirds_tail)));
    return kn_multiply_pairs(ir, cube, factor);
}

/* The series of terms_of_log, in pairs. It is taken at the rounded s, and its slope there, which is
 * 2 / (1 - s^2), makes up for what s has lost. */
kn_pair kn_emit_precise_log(kn_ir *ir, kn_value x) {
    split parts = split_near_one(ir, x);
    kn_pair s = precise_ratio(ir, kn_plus(ir, parts.mantissa, -1));
    kn_pair square = kn_exact_product(ir, s.rounded, s.rounded),
            series = precise_series(ir, s.rounded, square);
    kn_pair linear =
        kn_exact_sum(ir, kn_mul(ir, parts.exponent, kn_ln2_head(x)), kn_add(ir, s.rounded, s.rounded));
    kn_pair whole = kn_exact_sum(ir, linear.rounded, series.rounded);
    kn_value steepening = kn_mul_add(ir, square.rounded, square.rounded, square.rounded);
    kn_value lost =
        kn_mul_add(ir, kn_mul_add(ir, s.lost, steepening, s.lost), kn_real_like(x, 2), series.lost);
    lost = kn_add(ir, lost, kn_add(ir, linear.lost, whole.lost));
    return (kn_pair){whole.rounded, kn_mul_add(ir, parts.exponent, kn_ln2_tail(x), lost)};
}

/* Computing sum = 1 + x loses the low bits of a small x. To first order, they add lost / sum to log(sum). */
kn_value kn_emit_log1p(kn_ir *ir, kn_value x) {
    kn_value sum = kn_plus(ir, x, 1), lost = kn_sub(ir, x, kn_plus(ir, sum, -1));
    kn_value correction = kn_div(ir, lost, sum);
    kn_value is_finite = kn_real_compare(ir, correction, LLVMRealORD, correction);
    correction = kn_select(ir, is_finite, correction, kn_real_like(x, 0));
    return kn_copysign(ir, kn_add(ir, kn_emit_log(ir, sum), correction), x);
}

/* arcsinh and arccosh are log(x + sqrt(x * x +- 1)). The caller passes that argument minus 1 as `excess`,
 * computed without cancellation. For a huge x the square could overflow, but there the result is log(x) +
 * ln 2. */
static kn_value inverse_hyperbolic(kn_ir *ir, kn_value x, kn_value excess) {
    kn_value is_huge = kn_real_is(ir, x, LLVMRealOGT, 0x1p60);
    kn_value logarithm = kn_emit_log1p(ir, kn_select(ir, is_huge, x, excess));
    return kn_add(ir, logarithm, kn_select(ir, is_huge, kn_real_like(x, M_LN2), kn_real_like(x, 0)));
}

kn_value kn_emit_arcsinh(kn_ir *ir, kn_value x) {
    kn_value size = kn_abs(ir, x), root = kn_sqrt(ir, kn_mul_add(ir, x, x, kn_real_like(x, 1)));
    kn_value excess = kn_mul_add(ir, size, kn_div(ir, size, kn_plus(ir, root, 1)), size);
    return kn_copysign(ir, inverse_hyperbolic(ir, size, excess), x);
}

kn_value kn_emit_arccosh(kn_ir *ir, kn_value x) {
    kn_value t = kn_select(ir, kn_real_is(ir, x, LLVMRealOLT, 1), kn_real_like(x, NAN), kn_plus(ir, x, -1));
    kn_value root = kn_sqrt(ir, kn_mul_add(ir, t, t, kn_add(ir, t, t)));
    return inverse_hyperbolic(ir, x, kn_add(ir, t, root));
}

/* arctanh(|x|) = log1p(2 |x| / (1 - |x|)) / 2 */
kn_value kn_emit_arctanh(kn_ir *ir, kn_value x) {
    kn_value size = kn_abs(ir, x), twice = kn_add(ir, size, size);
    kn_value excess = kn_div(ir, twice, kn_sub(ir, kn_real_like(x, 1), size));
    return kn_copysign(ir, kn_times(ir, kn_emit_log1p(ir, excess), 0.5), x);
}
