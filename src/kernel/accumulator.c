#include "kernel/accumulator.h"

#include "kernel/lanes.h"

#include <math.h>

kn_accumulator kn_accumulator_of(const kn_result *result, const kn_term *terms) {
    kerna_dtype dtype = terms[result->term].dtype;
    kn_accumulator a = {result->reduction, dtype, dtype, KERNA_DTYPE_NONE};
    if (kn_finds_position(result)) {
        a.position_dtype = terms[result->position].dtype;
    } else if (result->reduction == KN_REDUCE_SUM && kn_is_float(dtype)) {
        a.total_dtype = KERNA_FLOAT64;
    } else if (result->reduction == KN_REDUCE_SUM) {
        /* A block has at most 2 ** 15 points, so 32 bits hold its sum of 16-bit numbers. */
        kn_kind kind = kn_is_signed(dtype) ? KN_KIND_SIGNED : KN_KIND_UNSIGNED;
        a.block_dtype = kn_dtype_of(kind, kn_size(dtype) <= 2 ? 4 : 8);
        a.total_dtype = kn_dtype_of(kind, 8);
    }
    return a;
}

static uint64_t float_bits(kerna_dtype dtype, double value) {
    union {
        float narrow;
        double wide;
        uint32_t narrow_bits;
        uint64_t wide_bits;
    } number;
    if (dtype == KERNA_FLOAT32) {
        number.narrow = (float)value;
        return number.narrow_bits;
    }
    number.wide = value;
    return number.wide_bits;
}

static uint64_t extreme_bits(kerna_dtype dtype, bool greatest) {
    if (kn_is_float(dtype)) return float_bits(dtype, greatest ? INFINITY : -INFINITY);
    uint64_t ones = UINT64_MAX >> (64 - 8 * kn_size(dtype));
    if (kn_is_signed(dtype)) return greatest ? ones >> 1 : (ones >> 1) + 1;
    return greatest ? ones : 0;
}

static uint64_t identity_bits(kn_reduction reduction, kerna_dtype dtype) {
    switch (reduction) {
    case KN_REDUCE_PROD:
    case KN_REDUCE_ALL: return kn_is_float(dtype) ? float_bits(dtype, 1) : 1;
    case KN_REDUCE_MIN:
    case KN_REDUCE_ARGMIN: return extreme_bits(dtype, true);
    case KN_REDUCE_MAX:
    case KN_REDUCE_ARGMAX: return extreme_bits(dtype, false);
    default: return 0;
    }
}

/* Position 0 suits an empty state: it only survives if every value equals the identity. */
static kn_state empty(kn_writer *w, const kn_accumulator *a, kerna_dtype dtype, int lanes) {
    return (kn_state){{kn_literal(w, dtype, lanes, identity_bits(a->reduction, dtype)),
                       a->position_dtype ? kn_literal(w, a->position_dtype, lanes, 0) : 0}};
}

kn_state kn_empty_block(kn_writer *w, const kn_accumulator *a, int lanes) {
    return empty(w, a, a->block_dtype, lanes);
}

static bool is_compensated(const kn_accumulator *a) {
    return a->reduction == KN_REDUCE_SUM && a->block_dtype == KERNA_FLOAT64;
}

kn_state kn_empty_total(kn_writer *w, const kn_accumulator *a, int lanes) {
    kn_state total = empty(w, a, a->total_dtype, lanes);
    if (is_compensated(a)) total.parts[1] = total.parts[0];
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

static kn_state choose(kn_writer *w, const kn_accumulator *a, kn_state best, kn_state other, bool ordered) {
    kn_ref wins = beats(w, a, other.parts[0], best.parts[0]);
    if (!ordered) {
        kn_ref holds = kn_operate(w, KN_OP_INVERT, beats(w, a, best.parts[0], other.parts[0]), 0);
        kn_ref is_first = kn_operate(w, KN_OP_LESS, other.parts[1], best.parts[1]);
        wins = kn_operate(w, KN_OP_OR, wins, kn_operate(w, KN_OP_AND, holds, is_first));
    }
    return (kn_state){
        {kn_where(w, wins, other.parts[0], best.parts[0]), kn_where(w, wins, other.parts[1], best.parts[1])}};
}

static const kn_op combining_ops[KN_REDUCTION_COUNT] = {
    [KN_REDUCE_SUM] = KN_OP_ADD,        [KN_REDUCE_PROD] = KN_OP_MULTIPLY, [KN_REDUCE_MIN] = KN_OP_MINIMUM,
    [KN_REDUCE_MAX] = KN_OP_MAXIMUM,    [KN_REDUCE_ANY] = KN_OP_OR,        [KN_REDUCE_ALL] = KN_OP_AND,
    [KN_REDUCE_ARGMIN] = KN_OP_MINIMUM, [KN_REDUCE_ARGMAX] = KN_OP_MAXIMUM};

kn_state kn_combine(kn_writer *w, const kn_accumulator *a, kn_state earlier, kn_state later, bool ordered) {
    if (a->position_dtype) return choose(w, a, earlier, later, ordered);
    return (kn_state){{kn_operate(w, combining_ops[a->reduction], earlier.parts[0], later.parts[0])}};
}

static kn_ref fold_with(kn_writer *w, kn_op op, kn_ref value, int lanes) {
    for (int half = kn_lanes_at(w, value) / 2; half >= lanes; half /= 2)
        value = kn_operate(w, op, kn_slice(w, value, 0, half), kn_slice(w, value, half, half));
    return value;
}

/* For a position, it finds the best value, and then the first of the lanes that hold it. */
kn_state kn_fold(kn_writer *w, const kn_accumulator *a, kn_state state, int lanes) {
    kn_ref values = state.parts[0], best = fold_with(w, combining_ops[a->reduction], values, lanes);
    if (!a->position_dtype || best == values) return (kn_state){{best, state.parts[1]}};
    int all = kn_lanes_at(w, values);
    uint8_t repeated[KN_MAX_LANES];
    for (int i = 0; i < all; i++) repeated[i] = (uint8_t)(i % lanes);
    kn_ref wins = kn_operate(w, KN_OP_EQUAL, values, kn_shuffle(w, best, 0, repeated, all));
    if (kn_is_float(a->block_dtype))
        wins = kn_operate(w, KN_OP_OR, wins, kn_operate(w, KN_OP_NOT_EQUAL, values, values));
    kn_ref last = kn_literal(w, a->position_dtype, all, extreme_bits(a->position_dtype, true));
    return (kn_state){{best, fold_with(w, KN_OP_MINIMUM, kn_where(w, wins, state.parts[1], last), lanes)}};
}

kn_state kn_add_block(kn_writer *w, const kn_accumulator *a, kn_state total, kn_state block) {
    block.parts[0] = kn_cast(w, block.parts[0], a->total_dtype);
    if (!is_compensated(a)) return kn_combine(w, a, total, block, false);
    /* Knuth's two-sum recovers the rounding error exactly. */
    kn_ref sum = kn_operate(w, KN_OP_ADD, total.parts[0], block.parts[0]);
    kn_ref added = kn_operate(w, KN_OP_SUBTRACT, sum, total.parts[0]);
    kn_ref kept = kn_operate(w, KN_OP_SUBTRACT, sum, added);
    kn_ref lost = kn_operate(w, KN_OP_ADD, kn_operate(w, KN_OP_SUBTRACT, total.parts[0], kept),
                             kn_operate(w, KN_OP_SUBTRACT, block.parts[0], added));
    return (kn_state){{sum, kn_operate(w, KN_OP_ADD, total.parts[1], lost)}};
}

kn_state kn_settle(kn_writer *w, const kn_accumulator *a, kn_state total) {
    if (!is_compensated(a)) return total;
    /* An infinite sum leaves a NaN as its error. */
    kn_ref sum = total.parts[0], lost = total.parts[1];
    kn_ref infinity = kn_literal(w, KERNA_FLOAT64, kn_lanes_at(w, sum), float_bits(KERNA_FLOAT64, INFINITY));
    kn_ref is_finite = kn_operate(w, KN_OP_LESS, kn_operate(w, KN_OP_ABS, lost, 0), infinity);
    return (kn_state){{kn_where(w, is_finite, kn_operate(w, KN_OP_ADD, sum, lost), sum)}};
}
