#include "kernel/reduction.h"

#include "kernel/lanes.h"

/* The bits of -0.0. Adding that changes nothing, so LLVM drops the addition. */
static kn_ref no_exponent(kn_writer *w, kerna_dtype dtype, int lanes) {
    return kn_literal(w, dtype, lanes, kn_negative_zero_bits(dtype));
}

kn_state kn_enter_point(kn_writer *w, const kn_accumulator *a, kn_ref value, kn_ref companion) {
    if (a->has_exponent && !companion) companion = no_exponent(w, a->block_dtype, kn_lanes_at(w, value));
    return (kn_state){{kn_cast(w, value, a->block_dtype), companion}};
}

kn_ref kn_outcome(kn_writer *w, const kn_accumulator *a, kn_state state) {
    if (a->has_exponent) return kn_operate(w, KN_OP_SCALE, state.parts[0], state.parts[1]);
    return state.parts[a->position_dtype ? 1 : 0];
}

/* Position 0 suits an empty state: it only survives if every value equals the identity. */
static kn_state empty(kn_writer *w, const kn_accumulator *a, kerna_dtype dtype, int lanes) {
    kn_ref identity = kn_literal(w, dtype, lanes, kn_identity_bits(a->reduction, dtype));
    if (a->has_exponent) return (kn_state){{identity, no_exponent(w, dtype, lanes)}};
    return (kn_state){{identity, a->position_dtype ? kn_literal(w, a->position_dtype, lanes, 0) : 0}};
}

kn_state kn_empty_block(kn_writer *w, const kn_accumulator *a, int lanes) {
    return empty(w, a, a->block_dtype, lanes);
}

kn_state kn_empty_total(kn_writer *w, const kn_accumulator *a, int lanes) {
    kn_state total = empty(w, a, a->total_dtype, lanes);
    if (a->is_compensated) total.parts[1] = total.parts[0];
    return total;
}

/* Whether `challenger` is strictly better than `best`. A NaN beats every number. */
static kn_ref beats(kn_writer *w, const kn_accumulator *a, kn_ref challenger, kn_ref best) {
    kn_ref low = a->reduction == KN_REDUCE_ARGMAX ? best : challenger;
    kn_ref high = a->reduction == KN_REDUCE_ARGMAX ? challenger : best;
    if (!kn_is_float(a->block_dtype)) return kn_operate(w, KN_OP_LESS, low, high);
    kn_ref better = kn_operate(w, KN_OP_INVERT, kn_operate(w, KN_OP_LESS_EQUAL, high, low), 0);
    return kn_operate(w, KN_OP_AND, better, kn_operate(w, KN_OP_EQUAL, best, best));
}

/* For argmin and argmax. Of equal values, the one with the lower position wins. */
static kn_state choose(kn_writer *w, const kn_accumulator *a, kn_state best, kn_state other, bool ordered) {
    kn_ref wins = beats(w, a, other.parts[0], best.parts[0]);
    if (!ordered) {
        kn_ref is_no_worse = kn_operate(w, KN_OP_INVERT, beats(w, a, best.parts[0], other.parts[0]), 0);
        kn_ref is_first = kn_operate(w, KN_OP_LESS, other.parts[1], best.parts[1]);
        wins = kn_operate(w, KN_OP_OR, wins, kn_operate(w, KN_OP_AND, is_no_worse, is_first));
    }
    return (kn_state){
        {kn_where(w, wins, other.parts[0], best.parts[0]), kn_where(w, wins, other.parts[1], best.parts[1])}};
}

static kn_state multiply(kn_writer *w, kn_state a, kn_state b) {
    kn_ref product = kn_operate(w, KN_OP_SCALED_PRODUCT, a.parts[0], b.parts[0]);
    kn_ref removed = kn_operate(w, KN_OP_PRODUCT_EXPONENT, a.parts[0], b.parts[0]);
    return (kn_state){
        {product, kn_operate(w, KN_OP_ADD, a.parts[1], kn_operate(w, KN_OP_ADD, b.parts[1], removed))}};
}

kn_state kn_combine(kn_writer *w, const kn_accumulator *a, kn_state earlier, kn_state later, bool ordered) {
    if (a->position_dtype) return choose(w, a, earlier, later, ordered);
    if (a->has_exponent) return multiply(w, earlier, later);
    return (kn_state){{kn_operate(w, kn_combining_ops[a->reduction], earlier.parts[0], later.parts[0])}};
}

/* Without mask registers, LLVM slices a wide vector of bools one lane at a time. So those are tested at once,
 * or folded as bytes. */
static kn_ref fold_with(kn_writer *w, kn_op op, kn_ref value, int lanes) {
    if (kn_dtype_at(w, value) == KERNA_BOOL && kn_lanes_at(w, value) > lanes) {
        bool needs_all = op == KN_OP_AND || op == KN_OP_MINIMUM;
        if (lanes == 1) return needs_all ? kn_every_lane(w, value) : kn_any_lane(w, value);
        return kn_cast(w, fold_with(w, op, kn_cast(w, value, KERNA_UINT8), lanes), KERNA_BOOL);
    }
    for (int half = kn_lanes_at(w, value) / 2; half >= lanes; half /= 2)
        value = kn_operate(w, op, kn_slice_lanes(w, value, 0, half), kn_slice_lanes(w, value, half, half));
    return value;
}

static kn_state slice_state(kn_writer *w, kn_state state, int first, int lanes) {
    return (kn_state){
        {kn_slice_lanes(w, state.parts[0], first, lanes), kn_slice_lanes(w, state.parts[1], first, lanes)}};
}

static kn_state fold_product(kn_writer *w, kn_state state, int lanes) {
    for (int half = kn_lanes_at(w, state.parts[0]) / 2; half >= lanes; half /= 2) {
        kn_state low = slice_state(w, state, 0, half);
        state = multiply(w, low, slice_state(w, state, half, half));
    }
    return state;
}

/* For a position, it finds the best value, and then the first of the lanes that hold it. */
kn_state kn_fold(kn_writer *w, const kn_accumulator *a, kn_state state, int lanes) {
    if (a->has_exponent) return fold_product(w, state, lanes);
    kn_ref values = state.parts[0], best = fold_with(w, kn_combining_ops[a->reduction], values, lanes);
    if (!a->position_dtype || best == values) return (kn_state){{best, state.parts[1]}};
    int all = kn_lanes_at(w, values);
    uint8_t repeated[KN_MAX_LANES];
    for (int i = 0; i < all; i++) repeated[i] = (uint8_t)(i % lanes);
    kn_ref wins = kn_operate(w, KN_OP_EQUAL, values, kn_shuffle_lanes(w, best, 0, repeated, all));
    if (kn_is_float(a->block_dtype))
        wins = kn_operate(w, KN_OP_OR, wins, kn_operate(w, KN_OP_NOT_EQUAL, values, values));
    kn_ref last = kn_literal(w, a->position_dtype, all, kn_identity_bits(KN_REDUCE_MIN, a->position_dtype));
    return (kn_state){{best, fold_with(w, KN_OP_MINIMUM, kn_where(w, wins, state.parts[1], last), lanes)}};
}

kn_state kn_two_sum(kn_writer *w, kn_ref a, kn_ref b) {
    kn_ref sum = kn_operate(w, KN_OP_ADD, a, b), added = kn_operate(w, KN_OP_SUBTRACT, sum, a);
    kn_ref kept = kn_operate(w, KN_OP_SUBTRACT, sum, added);
    return (kn_state){{sum, kn_operate(w, KN_OP_ADD, kn_operate(w, KN_OP_SUBTRACT, a, kept),
                                       kn_operate(w, KN_OP_SUBTRACT, b, added))}};
}

kn_state kn_add_block(kn_writer *w, const kn_accumulator *a, kn_state total, kn_state block) {
    block.parts[0] = kn_cast(w, block.parts[0], a->total_dtype);
    if (a->has_exponent) block.parts[1] = kn_cast(w, block.parts[1], a->total_dtype);
    if (!a->is_compensated) return kn_combine(w, a, total, block, false);
    kn_state sum = kn_two_sum(w, total.parts[0], block.parts[0]);
    return (kn_state){{sum.parts[0], kn_operate(w, KN_OP_ADD, total.parts[1], sum.parts[1])}};
}

/* An infinite sum leaves a NaN as its error. */
kn_ref kn_finite_error(kn_writer *w, kn_state total) {
    kn_ref lost = total.parts[1];
    kerna_dtype dtype = kn_dtype_at(w, lost);
    int lanes = kn_lanes_at(w, lost);
    kn_ref infinity = kn_literal(w, dtype, lanes, kn_identity_bits(KN_REDUCE_MIN, dtype));
    kn_ref is_finite = kn_operate(w, KN_OP_LESS, kn_operate(w, KN_OP_ABS, lost, 0), infinity);
    return kn_where(w, is_finite, lost, kn_literal(w, dtype, lanes, 0));
}

kn_state kn_settle(kn_writer *w, const kn_accumulator *a, kn_state total) {
    if (!a->is_compensated) return total;
    return (kn_state){{kn_operate(w, KN_OP_ADD, total.parts[0], kn_finite_error(w, total))}};
}
