/* SciPy's sums of exponentials. Each subtracts the maximum first, so that nothing overflows. */
#include "numpy/composition.h"
#include "numpy/functions.h"
#include "numpy/reductions.h"

#include <math.h>

static kn_object maximum_along(kn_lowerer *lowerer, kn_object x, uint64_t axes) {
    return kn_reduce(lowerer, KN_REDUCE_MAX, x, axes, x.type);
}

/* Subtracting an infinite maximum would give NaN, so that becomes 0. */
static kn_object finite_maximum(kn_lowerer *lowerer, kn_object x, uint64_t axes) {
    kn_object highest = maximum_along(lowerer, x, axes);
    return kn_choose(lowerer, kn_compose1(lowerer, "isfinite", highest), highest, kn_constant(lowerer, x, 0));
}

static kn_object exp_of_excess(kn_lowerer *lowerer, kn_object x, kn_object shift) {
    return kn_apply1(lowerer, KN_OP_EXP, kn_apply2(lowerer, KN_OP_SUBTRACT, x, shift));
}

/* A row's `variant` */
enum { PROBABILITIES, LOGARITHMS };

static kn_object lower_softmax(kn_lowerer *lowerer, const kn_object *args) {
    const kn_tensor *given = kn_as_dense(lowerer, args[0]);
    kerna_dtype dtype = kn_float_type(given->dtype);
    uint64_t axes = kn_as_axis_set(lowerer, args[1], given->rank);
    kn_object x = kn_widen(lowerer, kn_object_of(given), dtype);
    bool takes_logarithm = lowerer->builtin->variant == LOGARITHMS;
    kn_object shift = takes_logarithm ? finite_maximum(lowerer, x, axes) : maximum_along(lowerer, x, axes);
    kn_object terms = exp_of_excess(lowerer, x, shift), total = kn_sum(lowerer, terms, axes, x.type);
    if (!takes_logarithm) return kn_convert(lowerer, kn_apply2(lowerer, KN_OP_DIVIDE, terms, total), dtype);
    kn_object excess = kn_apply2(lowerer, KN_OP_SUBTRACT, x, shift);
    return kn_convert(
        lowerer, kn_apply2(lowerer, KN_OP_SUBTRACT, excess, kn_apply1(lowerer, KN_OP_LOG, total)), dtype);
}

/* The logarithm of a sum's magnitude, and that sum's sign */
typedef struct signed_logarithm {
    kn_object logarithm, sign;
} signed_logarithm;

/* The terms at the maximum are summed apart from the rest, so that log1p keeps a rest that is tiny beside
 * them. That also spares infinite ones the subtraction. `weights` may be None. */
static signed_logarithm log_of_sum(kn_lowerer *lowerer, kn_object x, kn_object weights, uint64_t axes) {
    kn_object zero = kn_constant(lowerer, x, 0), one = kn_constant(lowerer, x, 1);
    kn_object lowest = kn_constant(lowerer, x, -INFINITY);
    if (kn_given(weights)) x = kn_choose(lowerer, kn_apply2(lowerer, KN_OP_EQUAL, weights, zero), lowest, x);
    kn_object highest = kn_count_along(x.tensor, axes) > 0 ? maximum_along(lowerer, x, axes) : lowest;
    kn_object is_highest = kn_apply2(lowerer, KN_OP_EQUAL, x, highest),
              terms = exp_of_excess(lowerer, x, highest);
    if (kn_given(weights)) terms = kn_apply2(lowerer, KN_OP_MULTIPLY, weights, terms);
    kn_object peak = kn_sum(lowerer, kn_choose(lowerer, is_highest, kn_given(weights) ? weights : one, zero),
                            axes, x.type);
    kn_object rest = kn_sum(lowerer, kn_choose(lowerer, is_highest, zero, terms), axes, x.type);

    kn_object total = kn_apply2(lowerer, KN_OP_ADD, peak, rest);
    kn_object is_near_one = kn_apply2(lowerer, KN_OP_AND, kn_apply2(lowerer, KN_OP_EQUAL, peak, one),
                                      kn_apply2(lowerer, KN_OP_LESS, zero, total));
    kn_object plain = kn_apply1(lowerer, KN_OP_LOG, kn_apply1(lowerer, KN_OP_ABS, total));
    kn_object logarithm = kn_choose(lowerer, is_near_one, kn_apply1(lowerer, KN_OP_LOG1P, rest), plain);
    kn_object sign = kn_choose(lowerer, kn_apply2(lowerer, KN_OP_EQUAL, highest, lowest), zero,
                               kn_compose1(lowerer, "sign", total));
    return (signed_logarithm){kn_apply2(lowerer, KN_OP_ADD, logarithm, highest), sign};
}

static kn_object lower_logsumexp(kn_lowerer *lowerer, const kn_object *args) {
    kn_object x = kn_object_of(kn_as_dense(lowerer, args[0])), weights = args[2];
    if (kn_given(weights) && weights.kind != KN_OBJECT_WEAK)
        weights = kn_object_of(kn_as_dense(lowerer, weights));
    kerna_dtype dtype =
        kn_promote(kn_given(weights) ? kn_promote(x.type, weights.type) : x.type, KN_WEAK_FLOAT);
    if (x.tensor->rank == 0) x = kn_object_of(kn_flatten(lowerer, x.tensor));
    x = kn_widen(lowerer, x, dtype);
    int rank = x.tensor->rank;
    if (kn_given(weights)) {
        weights = kn_widen(lowerer, weights, dtype);
        rank = KN_MAX(rank, (int)weights.tensor->rank);
    }
    uint64_t axes = kn_as_axis_set(lowerer, args[1], rank);
    signed_logarithm found = log_of_sum(lowerer, x, weights, axes);
    if (kn_as_flag(lowerer, args[4], "return_sign")) {
        const kn_object both[] = {kn_finish_reduction(lowerer, args, found.logarithm, axes, dtype),
                                  kn_finish_reduction(lowerer, args, found.sign, axes, dtype)};
        return kn_tuple_of(KN_COPY(lowerer->scratch, both, 2), 2);
    }
    kn_object is_negative = kn_apply2(lowerer, KN_OP_LESS, found.sign, kn_constant(lowerer, x, 0));
    kn_object result = kn_choose(lowerer, is_negative, kn_constant(lowerer, x, NAN), found.logarithm);
    return kn_finish_reduction(lowerer, args, result, axes, dtype);
}

const kn_builtin kn_softmax_builtins[] = {
    {{"softmax", "special.softmax"}, {"x", "axis"}, 1, lower_softmax, PROBABILITIES},
    {{"log_softmax", "special.log_softmax"}, {"x", "axis"}, 1, lower_softmax, LOGARITHMS},
    {{"logsumexp", "special.logsumexp"}, {"x", "axis", "b", "keepdims", "return_sign"}, 1, lower_logsumexp},
    {{0}},
};
