/* log(exp(a) + exp(b)). With `high` the larger operand and `low` the smaller, it is computed in float64 as
 * high + log1p(exp(low - high)), in which exp cannot overflow. */
#include "codegen/maths.h"

/* Returns the rounding error of difference = a - b, by Knuth's two-sum. */
static kn_value lost_from_difference(kn_ir *ir, kn_value a, kn_value b, kn_value difference) {
    kn_value b_taken = kn_sub(ir, a, difference), a_taken = kn_add(ir, difference, b_taken);
    kn_value a_lost = kn_sub(ir, a, a_taken);
    return kn_add(ir, a_lost, kn_sub(ir, b_taken, b));
}

/* exp(low - high). exp magnifies the rounding error of the subtraction, so a float64 result, for which
 * `is_precise` is set, is corrected for it. */
static kn_value exp_of_gap(kn_ir *ir, kn_value low, kn_value high, bool is_precise) {
    kn_value are_equal = kn_real_compare(ir, low, LLVMRealOEQ, high); /* also for two infinities */
    kn_value gap = kn_select(ir, are_equal, kn_real_like(low, 0), kn_sub(ir, low, high));
    kn_value e = kn_emit_exp(ir, gap);
    if (!is_precise) return e;
    kn_value lost = lost_from_difference(ir, low, high, gap);
    kn_value corrected = kn_mul_add(ir, e, lost, e);
    return kn_select(ir, kn_real_compare(ir, lost, LLVMRealORD, lost), corrected, e);
}

kn_value kn_emit_logaddexp(kn_ir *ir, kn_value a, kn_value b) {
    bool is_precise = kn_is_double(a);
    a = kn_to_precision(ir, a, KERNA_FLOAT64);
    b = kn_to_precision(ir, b, KERNA_FLOAT64);
    kn_value a_is_larger = kn_real_compare(ir, a, LLVMRealOGT, b);
    kn_value high = kn_select(ir, a_is_larger, a, b), low = kn_select(ir, a_is_larger, b, a);
    kn_value rise = kn_emit_log1p(ir, exp_of_gap(ir, low, high, is_precise)), usual = kn_add(ir, high, rise);

    /* If `high` is negative and `rise` nearly cancels it, the error of `rise` is large beside the result.
     * Those lanes go to a more precise outside function, which skips any lane that it is given as NaN. A
     * float32 result can bear much more cancellation. */
    kn_value margin = is_precise ? rise : kn_times(ir, rise, 0x1p-18);
    kn_value cancels = kn_real_compare(ir, kn_abs(ir, usual), LLVMRealOLT, margin);
    kn_detour detour = kn_detour_begin(ir, cancels);
    kn_value wanted = kn_select(ir, cancels, high, kn_real_like(high, NAN));
    kn_value result =
        kn_detour_end(ir, detour, kn_emit_outside(ir, KN_FUNCTION_LOGADDEXP_NEAR_ZERO, wanted, low), usual);
    return kn_to_precision(ir, result, is_precise ? KERNA_FLOAT64 : KERNA_FLOAT32);
}
