/* Quotients by a *steady* divisor, which is one that is known outside the loop that divides by it. Its
 * reciprocal is worked out where the divisor is, and the loop multiplies. The results are those of a
 * division, to the last bit. */
#include "codegen/emit.h"

#include <math.h>

/* Floats */

typedef struct real_reciprocal {
    kn_value inverse;
    kn_value zero;           /* which equals a dividend of zero */
    kn_value least_quotient; /* at which nothing has underflowed on the way */
} real_reciprocal;

/* For a divisor that is zero, NaN or extreme, all three are NaN. */
static real_reciprocal prepare_real(kn_ir *ir, kn_value divisor) {
    LLVMBasicBlockRef here = kn_enter_definition(ir, divisor);
    kn_value y = kn_shared_lane(divisor), inverse = kn_div(ir, kn_real_like(y, 1), y);
    double least_normal = ldexp(1, 1 - kn_exponent_bias(y)), safely_normal = 4 * least_normal;
    kn_value is_usable = kn_and(ir, kn_real_is(ir, kn_abs(ir, y), LLVMRealOGT, safely_normal),
                                kn_real_is(ir, kn_abs(ir, inverse), LLVMRealOGT, safely_normal));
    inverse = kn_select(ir, is_usable, inverse, kn_real_like(y, NAN));
    /* The remainder has bits down to twice a significand's length below the dividend. The product is kept
     * normal, since subnormal ones are slow. */
    double least_dividend = ldexp(safely_normal, kn_fraction_bits(y) + 2);
    kn_value least =
        kn_times(ir, kn_at_least(ir, kn_abs(ir, inverse), safely_normal / least_dividend), least_dividend);
    int lanes = kn_lanes(divisor);
    real_reciprocal made = {kn_repeat(ir, inverse, lanes), kn_repeat(ir, kn_times(ir, inverse, 0), lanes),
                            kn_repeat(ir, least, lanes)};
    kn_enter(ir, here);
    return made;
}

/* With a correctly rounded reciprocal, one step of Newton's method by fused multiply-adds gives the correctly
 * rounded quotient, unless something overflows or underflows, or the dividend is -0.0. */
static kn_value refined(kn_ir *ir, kn_value guess, kn_value a, kn_value b, kn_value inverse) {
    return kn_mul_add(ir, kn_mul_add(ir, kn_neg(ir, guess), b, a), inverse, guess);
}

/* An overflow leaves a NaN. Those lanes divide, as do those that may have underflowed. Zeros are common, so
 * they only skip the step. Without mask registers, these tests take longer than a division. */
kn_value kn_divide_by_steady_real(kn_ir *ir, kn_value a, kn_value b) {
    if (!ir->machine->has_avx512) return kn_div(ir, a, b);
    real_reciprocal r = prepare_real(ir, b);
    kn_value guess = kn_mul(ir, a, r.inverse), is_nonzero = kn_real_compare(ir, a, LLVMRealUNE, r.zero);
    kn_value quotient = kn_select(ir, is_nonzero, refined(ir, guess, a, b, r.inverse), guess);
    kn_value is_unsure = kn_real_compare(ir, kn_abs(ir, quotient), LLVMRealULT, r.least_quotient);
    kn_detour detour = kn_detour_begin(ir, kn_and(ir, is_nonzero, is_unsure));
    return kn_detour_end(ir, detour, kn_div(ir, a, b), quotient);
}

/* An integer is 0.0, or from 1 to 2 ** 64 in size. So only the divisor needs a test, which is made once. */
kn_value kn_divide_integer_by_steady_real(kn_ir *ir, kn_value a, kn_value b) {
    if (!ir->machine->has_fma) return kn_div(ir, a, b);
    LLVMBasicBlockRef here = kn_enter_definition(ir, b);
    kn_value y = kn_shared_lane(b), size = kn_abs(ir, y);
    kn_value inverse = kn_repeat(ir, kn_div(ir, kn_real_like(y, 1), y), kn_lanes(b));
    kn_value is_extreme = kn_any(
        ir, kn_or(ir, kn_real_is(ir, size, LLVMRealULT, 0x1p-60), kn_real_is(ir, size, LLVMRealUGT, 0x1p60)));
    kn_enter(ir, here);
    kn_value quotient = refined(ir, kn_mul(ir, a, inverse), a, b, inverse);
    kn_detour detour = kn_detour_begin(ir, is_extreme);
    return kn_detour_end(ir, detour, kn_div(ir, a, b), quotient);
}

/* Integers */

/* The reciprocal is made a little too large. That lifts an exact multiple over its rounding errors, and is
 * too little to lift any other dividend to the next whole quotient. */
kn_value kn_steady_ratio(kn_ir *ir, kn_value dividend, kn_value divisor, kerna_dtype dtype,
                         kerna_dtype real) {
    LLVMBasicBlockRef here = kn_enter_definition(ir, divisor);
    kn_value y = kn_emit_cast(ir, kn_shared_lane(divisor), dtype, real);
    kn_value inverse = kn_div(ir, kn_real_like(y, 1 + ldexp(1, 3 - kn_fraction_bits(y))), y);
    inverse = kn_repeat(ir, inverse, kn_lanes(divisor));
    kn_enter(ir, here);
    return kn_mul(ir, dividend, inverse);
}

/* The upper 64 bits of a product, from those of its operands' halves, which vectors can multiply. */
static kn_value upper_product(kn_ir *ir, kn_value a, kn_value b) {
    enum { HALF = 32 };
    kn_value a_low = kn_mask(ir, a, UINT32_MAX), a_high = kn_shift_right(ir, a, HALF, false);
    kn_value b_low = kn_mask(ir, b, UINT32_MAX), b_high = kn_shift_right(ir, b, HALF, false);
    kn_value first =
        kn_add(ir, kn_mul(ir, a_high, b_low), kn_shift_right(ir, kn_mul(ir, a_low, b_low), HALF, false));
    kn_value second = kn_add(ir, kn_mul(ir, a_low, b_high), kn_mask(ir, first, UINT32_MAX));
    kn_value carried =
        kn_add(ir, kn_shift_right(ir, first, HALF, false), kn_shift_right(ir, second, HALF, false));
    return kn_add(ir, kn_mul(ir, a_high, b_high), carried);
}

/* Multiplying by floor((2 ** 64 - 1) / b) / 2 ** 64 gives the quotient, or one less. */
kn_division kn_divide_by_steady_uint64(kn_ir *ir, kn_value a, kn_value b) {
    LLVMBasicBlockRef here = kn_enter_definition(ir, b);
    kn_value y = kn_shared_lane(b);
    kn_value inverse = LLVMBuildUDiv(ir->builder, kn_integer_like(y, UINT64_MAX), y, "inverse");
    inverse = kn_repeat(ir, inverse, kn_lanes(b));
    kn_enter(ir, here);
    kn_value guess = upper_product(ir, a, inverse), rest = kn_sub(ir, a, kn_mul(ir, guess, b));
    kn_value is_short = kn_compare(ir, rest, LLVMIntUGE, b);
    return (kn_division){kn_sub(ir, guess, kn_resize(ir, is_short, 64, true)),
                         kn_select(ir, is_short, kn_sub(ir, rest, b), rest)};
}
