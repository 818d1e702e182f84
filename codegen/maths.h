/* The maths functions. Most are emitted inline, since a call spills every vector register.
 * Each is within 3.5 ULP everywhere, and a lane's result depends on that lane alone.
 *
 * These files are compiled twice: in the code generator they emit IR, and in the library they compute plain
 * numbers. So they use only what host.h has too. */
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

/* In place of a second operand */
#define KN_NO_VALUE ((kn_value){0})

/* ln 2 in two pieces. The head is so short that its product with any exponent is exact. */
static inline kn_value kn_ln2_head(kn_value like) {
    return kn_real_like(like, kn_is_double(like) ? 0x1.62e42fefa2p-1 : 0x1.62e4p-1);
}

static inline kn_value kn_ln2_tail(kn_value like) {
    return kn_real_like(like, kn_is_double(like) ? 0x1.9ef35793c7673p-41 : 0x1.7f7d1cf79abc9p-20);
}

/* maths.c */
kn_value kn_evaluate(kn_ir *ir, kn_polynomial polynomial, kn_value x);
/* x + x * z * P(z) */
kn_value kn_correct(kn_ir *ir, kn_value x, kn_polynomial polynomial, kn_value z);
/* Adding this to a small float rounds it to an integer, which then lies in the sum's low bits. */
double kn_rounder(kn_value like);

/* A number with twice a float's digits: `rounded` + `lost`. */
typedef struct kn_pair {
    kn_value rounded, lost;
} kn_pair;

/* For float64, far from overflow and underflow. */
kn_pair kn_exact_product(kn_ir *ir, kn_value a, kn_value b);

/* exponential.c */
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
/* Faster than kn_emit_log, whose error is about 1 ULP at most. */
kn_value kn_emit_rough_log(kn_ir *ir, kn_value x);
kn_value kn_emit_log(kn_ir *ir, kn_value x);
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
kn_value kn_emit_arcsin(kn_ir *ir, kn_value x);
kn_value kn_emit_arccos(kn_ir *ir, kn_value x);
kn_value kn_emit_arctan(kn_ir *ir, kn_value x);
kn_value kn_emit_arctan2(kn_ir *ir, kn_value y, kn_value x);
