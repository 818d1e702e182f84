/* log, and the functions that are made of it. */
#include "codegen/coefficients.h"
#include "codegen/maths.h"

#include <float.h>

/* x = mantissa * 2 ** exponent, with the mantissa in [0.75, 1.5). Where log(x) is not finite, the mantissa
 * and the exponent are such that the usual steps give it. */
typedef struct split {
    kn_value mantissa, exponent;
} split;

static split split_with_avx512(kn_ir *ir, kn_value x) {
    kn_value mantissa = kn_avx512_significand_near_one(ir, x), whole = kn_avx512_exponent(ir, x);
    return (split){mantissa, kn_sub(ir, whole, kn_avx512_exponent(ir, mantissa))};
}

static split split_with_integers(kn_ir *ir, kn_value x) {
    int fraction = kn_fraction_bits(x);
    kn_value is_tiny = kn_real_is(ir, x, LLVMRealOLT, kn_is_double(x) ? DBL_MIN : FLT_MIN);
    kn_value normal = kn_select(ir, is_tiny, kn_times(ir, x, ldexp(1, fraction)), x);
    /* Half a step carries into the exponent where the mantissa reaches 1.5. */
    kn_value bits = kn_bits(ir, normal), step = kn_integer_like(bits, (uint64_t)1 << (fraction - 1));
    kn_value stepped = kn_add(ir, bits, step);
    kn_value low = kn_mask(ir, stepped, ((uint64_t)1 << fraction) - 1);
    kn_value mantissa = kn_from_bits(ir, kn_add(ir, low, kn_bits(ir, kn_real_like(x, 0.75))));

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

/* log(x) is exponent * ln 2 + f + factor * curve, where 1 + f is the mantissa. The last term is the least. */
typedef struct log_terms {
    kn_value exponent, f, factor, curve;
} log_terms;

static log_terms terms_of_log(kn_ir *ir, kn_value x) {
    split parts = ir->machine->has_avx512 ? split_with_avx512(ir, x) : split_with_integers(ir, x);
    kn_value f = kn_plus(ir, parts.mantissa, -1);
    if (!kn_is_double(f))
        return (log_terms){parts.exponent, f, kn_mul(ir, f, f),
                           kn_evaluate(ir, KN_POLYNOMIAL(log1p_float), f)};
    /* float64 would need twenty terms, so it divides instead. With s = f / (2 + f), 2 s is f - s f, in which
     * the division's error counts for little. */
    kn_value s = kn_div(ir, f, kn_plus(ir, f, 2)), z = kn_mul(ir, s, s);
    kn_value series = kn_evaluate(ir, KN_POLYNOMIAL(log_ratio_double), z);
    return (log_terms){parts.exponent, f, s, kn_mul_add(ir, z, series, kn_neg(ir, f))};
}

kn_value kn_emit_rough_log(kn_ir *ir, kn_value x) {
    log_terms t = terms_of_log(ir, x);
    return kn_mul_add(ir, t.exponent, kn_real_like(x, M_LN2), kn_mul_add(ir, t.factor, t.curve, t.f));
}

/* Quotients of logarithms are often floored, and one side may come from libm. To agree with it more often,
 * the small terms are added up first, and only the last addition rounds by much. */
kn_value kn_emit_log(kn_ir *ir, kn_value x) {
    log_terms t = terms_of_log(ir, x);
    kn_value head = kn_ln2_head(x), small = kn_mul(ir, t.exponent, kn_ln2_tail(x));
    small = kn_mul_add(ir, t.factor, t.curve, small);
    if (!kn_is_double(x)) return kn_mul_add(ir, t.exponent, head, kn_add(ir, t.f, small));
    kn_value large = kn_mul_add(ir, t.exponent, head, t.f);
    kn_value lost = kn_add(ir, kn_mul_add(ir, t.exponent, head, kn_neg(ir, large)), t.f);
    small = kn_add(ir, small, lost);
    /* This drops the NaN that an infinite exponent leaves. */
    small = kn_select(ir, kn_real_is(ir, small, LLVMRealOLT, 1), small, kn_real_like(x, 1));
    return kn_add(ir, large, small);
}

/* log(1 + x), plus what rounding 1 + x lost times the slope there. */
kn_value kn_emit_log1p(kn_ir *ir, kn_value x) {
    kn_value sum = kn_plus(ir, x, 1), lost = kn_sub(ir, x, kn_plus(ir, sum, -1));
    kn_value correction = kn_div(ir, lost, sum),
             is_finite = kn_real_compare(ir, correction, LLVMRealORD, correction);
    correction = kn_select(ir, is_finite, correction, kn_real_like(x, 0));
    return kn_copysign(ir, kn_add(ir, kn_emit_log(ir, sum), correction), x);
}

/* log1p(excess), where excess + 1 is x + sqrt(x * x +- 1). Before the square overflows, that is 2 x. */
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

kn_value kn_emit_arctanh(kn_ir *ir, kn_value x) {
    kn_value size = kn_abs(ir, x), twice = kn_add(ir, size, size);
    kn_value excess = kn_div(ir, twice, kn_sub(ir, kn_real_like(x, 1), size));
    return kn_copysign(ir, kn_times(ir, kn_emit_log1p(ir, excess), 0.5), x);
}
