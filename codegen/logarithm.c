/* log, and the functions that are made of it. */
#include "codegen/coefficients.h"
#include "codegen/maths.h"

#include <float.h>

/* x = mantissa * 2 ** exponent, with the mantissa in [0.75, 1.5). Where log(x) is not finite, the mantissa
 * and the exponent are such that the usual steps give it. */
typedef struct split {
    kn_value mantissa, exponent;
} split;

static kn_value avx512_mantissa(kn_ir *ir, kn_value x, kn_value none, const void *unused) {
    enum { AROUND_ONE = 3, NO_SIGN = 4, NAN_IF_NEGATIVE = 8 };
    (void)none, (void)unused;
    kn_value arguments[] = {x, kn_scalar(ir, KERNA_INT32, AROUND_ONE | NO_SIGN | NAN_IF_NEGATIVE), x,
                            kn_avx512_every_lane(ir, x), kn_avx512_usual_rounding(ir)};
    const char *name = kn_is_double(x) ? "x86.avx512.mask.getmant.pd.512" : "x86.avx512.mask.getmant.ps.512";
    return kn_intrinsic(ir, name, NULL, arguments, KN_COUNT(arguments));
}

static kn_value avx512_exponent(kn_ir *ir, kn_value x, kn_value none, const void *unused) {
    (void)none, (void)unused;
    kn_value arguments[] = {x, x, kn_avx512_every_lane(ir, x), kn_avx512_usual_rounding(ir)};
    const char *name = kn_is_double(x) ? "x86.avx512.mask.getexp.pd.512" : "x86.avx512.mask.getexp.ps.512";
    return kn_intrinsic(ir, name, NULL, arguments, KN_COUNT(arguments));
}

static split split_with_avx512(kn_ir *ir, kn_value x) {
    kn_value mantissa = kn_by_register(ir, avx512_mantissa, x, NULL, NULL);
    kn_value whole = kn_by_register(ir, avx512_exponent, x, NULL, NULL);
    return (split){mantissa, kn_sub(ir, whole, kn_by_register(ir, avx512_exponent, mantissa, NULL, NULL))};
}

static split split_with_integers(kn_ir *ir, kn_value x) {
    int fraction = kn_fraction_bits(x);
    kn_value is_tiny = kn_real_is(ir, x, LLVMRealOLT, kn_is_double(x) ? DBL_MIN : FLT_MIN);
    kn_value normal = kn_select(ir, is_tiny, kn_times(ir, x, ldexp(1, fraction)), x);
    /* Half a step carries into the exponent where the mantissa reaches 1.5. */
    kn_value bits = kn_bits(ir, normal), step = kn_integer(bits, (uint64_t)1 << (fraction - 1));
    kn_value stepped = kn_add(ir, bits, step);
    kn_value low = kn_mask(ir, stepped, ((uint64_t)1 << fraction) - 1);
    kn_value mantissa = kn_from_bits(ir, kn_add(ir, low, kn_bits(ir, kn_real(x, 0.75))));

    kn_value field = kn_shift_right(ir, stepped, fraction, false);
    kn_value raised = kn_from_bits(ir, kn_or(ir, field, kn_bits(ir, kn_real(x, kn_rounder(x)))));
    double excess = kn_rounder(x) + kn_exponent_bias(x);
    kn_value exponent =
        kn_sub(ir, raised, kn_select(ir, is_tiny, kn_real(x, excess + fraction), kn_real(x, excess)));
    exponent = kn_select(ir, kn_real_is(ir, x, LLVMRealOLT, INFINITY), exponent, x);
    kn_value failure =
        kn_select(ir, kn_real_is(ir, x, LLVMRealOEQ, 0), kn_real(x, -INFINITY), kn_real(x, NAN));
    return (split){mantissa, kn_select(ir, kn_real_is(ir, x, LLVMRealOLE, 0), failure, exponent)};
}

/* log(1 + f) for f in [-0.25, 0.5). float64 would need twenty terms, so it divides instead. */
static kn_value log_near_one(kn_ir *ir, kn_value f) {
    if (!kn_is_double(f)) return kn_correct(ir, f, KN_POLYNOMIAL(log1p_float), f);
    /* With s = f / (2 + f), 2 s is f - s f, in which the division's error counts for little. */
    kn_value s = kn_div(ir, f, kn_plus(ir, f, 2)), z = kn_mul(ir, s, s);
    kn_value series = kn_evaluate(ir, KN_POLYNOMIAL(log_ratio_double), z);
    return kn_mul_add(ir, s, kn_mul_add(ir, z, series, kn_neg(ir, f)), f);
}

kn_value kn_emit_log(kn_ir *ir, kn_value x) {
    split parts = ir->target == KN_X86_64_V4 ? split_with_avx512(ir, x) : split_with_integers(ir, x);
    return kn_mul_add(ir, parts.exponent, kn_real(x, M_LN2),
                      log_near_one(ir, kn_plus(ir, parts.mantissa, -1)));
}

/* log(1 + x), plus what rounding 1 + x lost times the slope there. */
kn_value kn_emit_log1p(kn_ir *ir, kn_value x) {
    kn_value sum = kn_plus(ir, x, 1), lost = kn_sub(ir, x, kn_plus(ir, sum, -1));
    kn_value correction = kn_div(ir, lost, sum),
             is_finite = kn_real_compare(ir, correction, LLVMRealORD, correction);
    correction = kn_select(ir, is_finite, correction, kn_real(x, 0));
    return kn_copysign(ir, kn_add(ir, kn_emit_log(ir, sum), correction), x);
}

/* log1p(excess), where excess + 1 is x + sqrt(x * x +- 1). Before the square overflows, that is 2 x. */
static kn_value inverse_hyperbolic(kn_ir *ir, kn_value x, kn_value excess) {
    kn_value is_huge = kn_real_is(ir, x, LLVMRealOGT, 0x1p60);
    kn_value logarithm = kn_emit_log1p(ir, kn_select(ir, is_huge, x, excess));
    return kn_add(ir, logarithm, kn_select(ir, is_huge, kn_real(x, M_LN2), kn_real(x, 0)));
}

kn_value kn_emit_arcsinh(kn_ir *ir, kn_value x) {
    kn_value size = kn_abs(ir, x), root = kn_unary(ir, "sqrt", kn_mul_add(ir, x, x, kn_real(x, 1)));
    kn_value excess = kn_mul_add(ir, size, kn_div(ir, size, kn_plus(ir, root, 1)), size);
    return kn_copysign(ir, inverse_hyperbolic(ir, size, excess), x);
}

kn_value kn_emit_arccosh(kn_ir *ir, kn_value x) {
    kn_value t = kn_select(ir, kn_real_is(ir, x, LLVMRealOLT, 1), kn_real(x, NAN), kn_plus(ir, x, -1));
    kn_value root = kn_unary(ir, "sqrt", kn_mul_add(ir, t, t, kn_add(ir, t, t)));
    return inverse_hyperbolic(ir, x, kn_add(ir, t, root));
}

kn_value kn_emit_arctanh(kn_ir *ir, kn_value x) {
    kn_value size = kn_abs(ir, x), twice = kn_add(ir, size, size);
    kn_value excess = kn_div(ir, twice, kn_sub(ir, kn_real(x, 1), size));
    return kn_copysign(ir, kn_times(ir, kn_emit_log1p(ir, excess), 0.5), x);
}
