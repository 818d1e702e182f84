/* The maths functions that are emitted inline, since a call spills every vector register.
 * Each is within 3.5 ULP everywhere, and a lane's result depends on that lane alone. */
#pragma once

#include "codegen/emit.h"

#include <math.h>

typedef struct kn_polynomial {
    const double *terms; /* from the constant term up */
    int count;
} kn_polynomial;

#define KN_POLYNOMIAL(terms) ((kn_polynomial){terms, KN_COUNT(terms)})
/* The polynomial of coefficients.h for the precision of `x`. */
#define KN_FIT(name, x) (kn_is_double(x) ? KN_POLYNOMIAL(name##_double) : KN_POLYNOMIAL(name##_float))

/* The last two arguments of AVX-512's intrinsics. */
static inline kn_value kn_avx512_every_lane(kn_ir *ir, kn_value like) {
    return kn_scalar(ir, kn_is_double(like) ? KERNA_INT8 : KERNA_INT16, -1);
}

static inline kn_value kn_avx512_usual_rounding(kn_ir *ir) {
    return kn_scalar(ir, KERNA_INT32, 4);
}

/* maths.c */
kn_value kn_evaluate(kn_ir *ir, kn_polynomial polynomial, kn_value x);
/* x + x * z * P(z) */
kn_value kn_correct(kn_ir *ir, kn_value x, kn_polynomial polynomial, kn_value z);
/* Adding this to a small float rounds it to an integer, which then lies in the sum's low bits. */
double kn_rounder(kn_value like);

/* exponential.c */
kn_value kn_emit_exp(kn_ir *ir, kn_value x);
kn_value kn_emit_expm1(kn_ir *ir, kn_value x);
kn_value kn_emit_sigmoid(kn_ir *ir, kn_value x);
kn_value kn_emit_sinh(kn_ir *ir, kn_value x);
kn_value kn_emit_cosh(kn_ir *ir, kn_value x);
kn_value kn_emit_tanh(kn_ir *ir, kn_value x);
kn_value kn_emit_erf(kn_ir *ir, kn_value x);

/* logarithm.c */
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
