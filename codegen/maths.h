/* The approximate maths functions. They are emitted inline, since a call spills every vector register.
 * Each is within 3.5 ULP (units in the last place) everywhere, and a lane's result depends on that lane
 * alone.
 *
 * Most follow one pattern: reduce the argument to a small range with an identity, evaluate a polynomial
 * from coefficients.h there, and undo the reduction. Special cases are selects, and rare hard ones are
 * detours (ir.h).
 *
 * These files are compiled twice. In the code generator they emit IR, and in the library they compute
 * plain numbers. So they may use only the functions that host.h implements as well. */
#pragma once

#ifdef KN_EMITS_IR
#include "codegen/emit.h"
#else
#include "codegen/host.h"
#endif

#include <math.h>

typedef struct kn_polynomial {
    const double *terms; /* from the constant term up */
    int count;
} kn_polynomial;

#define KN_POLYNOMIAL(terms) ((kn_polynomial){terms, KN_COUNT(terms)})
/* The polynomial of coefficients.h for the precision of `x`. */
#define KN_FIT(name, x) (kn_is_double(x) ? KN_POLYNOMIAL(name##_double) : KN_POLYNOMIAL(name##_float))

/* The second operand of a function that takes only one */
#define KN_NO_VALUE ((kn_value){0})

/* ln 2 is head + tail. The head has so few bits that multiplying it by any float's exponent is exact. */
static inline kn_value kn_ln2_head(kn_value like) {
    return kn_real_like(like, kn_is_double(like) ? 0x1.62e42fefa2p-1 : 0x1.62e4p-1);
}

static inline kn_value kn_ln2_tail(kn_value like) {
    return kn_real_like(like, kn_is_double(like) ? 0x1.9ef35793c7673p-41 : 0x1.7f7d1cf79abc9p-20);
}

/* Whether the sign bit is set, as it is in -0.0 too. */
static inline kn_value kn_has_minus_sign(kn_ir *ir, kn_value x) {
    return kn_has_bits(ir, kn_bits(ir, x), (uint64_t)1 << (kn_lane_bits(x) - 1));
}

/* maths.c */
kn_value kn_evaluate_polynomial(kn_ir *ir, kn_polynomial polynomial, kn_value x);
/* x + x * z * P(z). With z = x or x * x, this is a power series whose first term, x, is kept exact. */
kn_value kn_add_series(kn_ir *ir, kn_value x, kn_polynomial polynomial, kn_value z);
/* Returns 1.5 * 2 ** kn_fraction_bits. Floats of that size are 1 apart, so adding it to a small number
 * rounds the number to an integer. The integer then lies in the low bits of the sum, and subtracting the
 * rounder again gives it as a float. */
double kn_rounder(kn_value like);

/* A number with twice a float's precision. Its value is rounded + lost, where `lost` is the rounding
 * error. */
typedef struct kn_pair {
    kn_value rounded, lost;
} kn_pair;

/* a * b without error. The operands must be float64, and the product far from overflow and underflow. */
kn_pair kn_exact_product(kn_ir *ir, kn_value a, kn_value b);

kn_pair kn_multiply_pairs(kn_ir *ir, kn_pair a, kn_pair b);
/* c - a * b without error, for float64 operands where the product is close to c. */
kn_value kn_exact_residual(kn_ir *ir, kn_value a, kn_value b, kn_value c);
/* a + b without error, where `a` is zero or at least as large as `b`. */
kn_pair kn_exact_sum(kn_ir *ir, kn_value a, kn_value b);

/* exponential.c */
/* In float64, to about 0.6 ULP. Where `rounded` is far out of range, `lost` may be anything. */
kn_value kn_emit_precise_exp(kn_ir *ir, kn_pair x);
kn_value kn_emit_exp2(kn_ir *ir, kn_value x);
kn_value kn_emit_exp(kn_ir *ir, kn_value x);
kn_value kn_emit_expm1(kn_ir *ir, kn_value x);
kn_value kn_emit_sigmoid(kn_ir *ir, kn_value x);
kn_value kn_emit_sinh(kn_ir *ir, kn_value x);
kn_value kn_emit_cosh(kn_ir *ir, kn_value x);
kn_value kn_emit_tanh(kn_ir *ir, kn_value x);
kn_value kn_emit_erf(kn_ir *ir, kn_value x);

/* hypot.c */
kn_value kn_emit_hypot(kn_ir *ir, kn_value a, kn_value b);

/* logarithm.c */
/* A faster and less accurate kn_emit_log. The error of kn_emit_log itself is at most about 1 ULP. */
kn_value kn_emit_rough_log(kn_ir *ir, kn_value x);
kn_value kn_emit_log(kn_ir *ir, kn_value x);
/* In float64, with a relative error of about 2 ** -63. */
kn_pair kn_emit_precise_log(kn_ir *ir, kn_value x);
kn_value kn_emit_log2(kn_ir *ir, kn_value x);
kn_value kn_emit_log10(kn_ir *ir, kn_value x);
kn_value kn_emit_log1p(kn_ir *ir, kn_value x);
kn_value kn_emit_arcsinh(kn_ir *ir, kn_value x);
kn_value kn_emit_arccosh(kn_ir *ir, kn_value x);
kn_value kn_emit_arctanh(kn_ir *ir, kn_value x);

/* logaddexp.c */
kn_value kn_emit_logaddexp(kn_ir *ir, kn_value a, kn_value b);

/* power.c */
kn_value kn_emit_power(kn_ir *ir, kn_value x, kn_value y);

/* trigonometry.c */
kn_value kn_emit_sin(kn_ir *ir, kn_value x);
kn_value kn_emit_cos(kn_ir *ir, kn_value x);
kn_value kn_emit_tan(kn_ir *ir, kn_value x);
kn_value kn_emit_arcsin(kn_ir *ir, kn_value x);
kn_value kn_emit_arccos(kn_ir *ir, kn_value x);
kn_value kn_emit_arctan(kn_ir *ir, kn_value x);
kn_value kn_emit_arctan2(kn_ir *ir, kn_value y, kn_value x);

/* normal.c */
kn_value kn_emit_ndtr(kn_ir *ir, kn_value x);
