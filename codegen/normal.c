/* The normal distribution's cumulative function, which is erfc(-x / sqrt(2)) / 2. */
#include "codegen/maths.h"

/* x / sqrt(2), and what rounding took from it. */
static kn_pair over_root_of_two(kn_ir *ir, kn_value x) {
    static const double root_tail = -0x1.bdd3413b26456p-55; /* the exact 1 / sqrt(2), less M_SQRT1_2 */
    if (kn_is_double(x)) {
        kn_pair product = kn_exact_product(ir, x, kn_real_like(x, M_SQRT1_2));
        return (kn_pair){product.rounded, kn_mul_add(ir, x, kn_real_like(x, root_tail), product.lost)};
    }
    kn_value wide = kn_times(ir, kn_to_precision(ir, x, KERNA_FLOAT64), M_SQRT1_2);
    kn_value rounded = kn_to_precision(ir, wide, KERNA_FLOAT32);
    kn_value lost = kn_sub(ir, wide, kn_to_precision(ir, rounded, KERNA_FLOAT64));
    return (kn_pair){rounded, kn_to_precision(ir, lost, KERNA_FLOAT32)};
}

/* In the lower tail, erfc magnifies the rounding of its argument t hundreds of times. So the result is
 * corrected by the slope of -log(erfc(t)), which for t >= 0 is within 7% of t + sqrt(t * t + 4 / pi). */
kn_value kn_emit_ndtr(kn_ir *ir, kn_value x) {
    enum { SATURATED = 40 }; /* the result rounds to 0 or 1 before this */
    kn_pair t = over_root_of_two(ir, kn_at_most(ir, kn_at_least(ir, kn_neg(ir, x), -SATURATED), SATURATED));
    kn_value root = kn_sqrt(ir, kn_mul_add(ir, t.rounded, t.rounded, kn_real_like(x, 4 / M_PI)));
    kn_value excess = kn_mul(ir, t.lost, kn_add(ir, t.rounded, root));
    excess = kn_select(ir, kn_real_is(ir, x, LLVMRealOLT, 0), excess, kn_real_like(x, 0));
    kn_value factor = kn_mul_add(ir, excess, kn_real_like(x, -0.5), kn_real_like(x, 0.5));
    return kn_mul(ir, kn_emit_outside(ir, KN_FUNCTION_ERFC, t.rounded, KN_NO_VALUE), factor);
}
