/* Which routines the table has, and where each lies in it. */
#include "execute/routines.h"

#include "runtime/image.h"
#include "runtime/machine.h"

/* A group has a slot for each variant of each kind, and many stay empty. These are the kinds' first. */
enum {
    CAST_SLOTS = KN_OP_COUNT,
    ALONG_SLOTS = CAST_SLOTS + KN_DTYPE_COUNT,
    ACROSS_SLOTS = ALONG_SLOTS + KN_REDUCTION_COUNT,
    ACCUMULATE_SLOTS = ACROSS_SLOTS + KN_REDUCTION_COUNT,
    SLOT_COUNT = ACCUMULATE_SLOTS + KN_REDUCTION_COUNT
};

static const int first_slots[] = {[KN_ROUTINE_CAST] = CAST_SLOTS,
                                  [KN_ROUTINE_REDUCE_ALONG] = ALONG_SLOTS,
                                  [KN_ROUTINE_REDUCE_ACROSS] = ACROSS_SLOTS,
                                  [KN_ROUTINE_ACCUMULATE] = ACCUMULATE_SLOTS,
                                  SLOT_COUNT};

static bool is_integer(kerna_dtype dtype) {
    return dtype != KERNA_BOOL && !kn_is_float(dtype);
}

static bool is_short_float(kerna_dtype dtype) {
    return kn_is_float(dtype) && kn_size(dtype) == 2;
}

static kerna_dtype as_signed(kerna_dtype dtype) {
    return kn_dtype_of(KN_KIND_SIGNED, kn_size(dtype));
}

/* An operation that is not listed gets a routine for each sign, which is always right. */
static bool ignores_sign(kn_op op) {
    switch (op) {
    case KN_OP_BYTESWAP:
    case KN_OP_ADD:
    case KN_OP_SUBTRACT:
    case KN_OP_MULTIPLY:
    case KN_OP_NEGATIVE:
    case KN_OP_EQUAL:
    case KN_OP_NOT_EQUAL:
    case KN_OP_AND:
    case KN_OP_OR:
    case KN_OP_XOR:
    case KN_OP_INVERT:
    case KN_OP_LEFT_SHIFT:
    case KN_OP_JOIN_HALVES:
    case KN_OP_PAIR_PRODUCT:
    case KN_OP_QUAD_PRODUCT:
    case KN_OP_FAULT:
    case KN_OP_KEY:
    case KN_OP_BOUND: return true;
    default: return false;
    }
}

kn_routine kn_routine_in_table(kn_routine routine) {
    kerna_dtype dtype = routine.dtype;
    if (routine.kind == KN_ROUTINE_OPERATION) {
        bool moves_bits = routine.variant == KN_OP_WHERE && dtype != KERNA_BOOL;
        if (moves_bits || (is_integer(dtype) && ignores_sign((kn_op)routine.variant)))
            routine.dtype = as_signed(dtype);
    } else if (routine.kind == KN_ROUTINE_CAST && !kn_is_float(dtype)) {
        kerna_dtype to = (kerna_dtype)routine.variant;
        if (is_integer(to)) routine.variant = as_signed(to);
        if (is_integer(dtype) && !kn_is_float(to) && kn_size(to) <= kn_size(dtype))
            routine.dtype = as_signed(dtype);
    }
    return routine;
}

/* CAST is a kind of its own, and a BITCAST is a copy. */
static bool has_operation(kn_op op, kerna_dtype dtype) {
    unsigned needed = dtype == KERNA_BOOL ? KN_ON_BOOL : kn_is_float(dtype) ? KN_ON_FLOAT : KN_ON_INT;
    return op != KN_OP_CAST && op != KN_OP_BITCAST && !is_short_float(dtype) && (kn_ops[op].flags & needed);
}

/* As ir/op.h lists them. An accumulation has no room for a position or an exponent. */
static bool has_reduction(kn_reduction reduction, kerna_dtype dtype, bool accumulates) {
    if (is_short_float(dtype)) return false;
    switch (reduction) {
    case KN_REDUCE_SUM: return true;
    case KN_REDUCE_ANY:
    case KN_REDUCE_ALL: return dtype == KERNA_BOOL;
    case KN_REDUCE_ARGMIN:
    case KN_REDUCE_ARGMAX: return dtype != KERNA_BOOL && !accumulates;
    case KN_REDUCE_PROD: return is_integer(dtype) || (kn_is_float(dtype) && !accumulates);
    case KN_REDUCE_GAP: return dtype == KERNA_INT64 && accumulates;
    case KN_REDUCE_SCALED_PROD: return kn_is_float(dtype);
    default: return dtype != KERNA_BOOL;
    }
}

static bool is_in_table(kn_routine routine) {
    kn_routine twin = kn_routine_in_table(routine);
    if (twin.dtype != routine.dtype || twin.variant != routine.variant) return false;
    if (routine.kind == KN_ROUTINE_OPERATION) return has_operation((kn_op)routine.variant, routine.dtype);
    if (routine.kind == KN_ROUTINE_CAST) return routine.variant != KERNA_DTYPE_NONE;
    return has_reduction((kn_reduction)routine.variant, routine.dtype, routine.kind == KN_ROUTINE_ACCUMULATE);
}

int kn_routine_group(kn_routine routine) {
    kerna_dtype dtype = kn_routine_in_table(routine).dtype;
    bool is_maths = routine.kind == KN_ROUTINE_OPERATION && kn_is_float(dtype) &&
                    (kn_ops[routine.variant].flags & KN_INEXACT);
    if (!is_maths) return (int)dtype - KERNA_BOOL;
    return dtype == KERNA_FLOAT32 ? KN_ROUTINE_GROUPS - 2 : KN_ROUTINE_GROUPS - 1;
}

kn_hash kn_routine_group_key(kn_target target, int group) {
    struct {
        char name[8];
        int32_t target, group;
    } key = {"routine", target, group};
    return kn_hash_bytes(&key, sizeof key);
}

const kn_code *kn_routine_group_codes(kn_arena *arena, kn_target target, int group, size_t *count) {
    kn_code *codes = KN_NEW(arena, kn_code, SLOT_COUNT);
    for (kerna_dtype dtype = KERNA_BOOL; dtype <= KERNA_FLOAT64; dtype++) {
        for (kn_routine_kind kind = KN_ROUTINE_OPERATION; kind <= KN_ROUTINE_ACCUMULATE; kind++) {
            for (int slot = first_slots[kind]; slot < first_slots[kind + 1]; slot++) {
                kn_routine routine = {kind, dtype, slot - first_slots[kind]};
                if (is_in_table(routine) && kn_routine_group(routine) == group)
                    codes[slot] = kn_routine_code(arena, target, routine);
            }
        }
    }
    *count = SLOT_COUNT;
    return codes;
}

kerna_dtype kn_routine_result_dtype(kn_routine routine) {
    if (routine.kind == KN_ROUTINE_CAST) return (kerna_dtype)routine.variant;
    bool gives_bool = routine.kind == KN_ROUTINE_OPERATION && (kn_ops[routine.variant].flags & KN_GIVES_BOOL);
    return gives_bool ? KERNA_BOOL : routine.dtype;
}

kn_accumulator kn_routine_accumulator(kn_routine routine) {
    const kn_term terms[] = {{.dtype = routine.dtype}, {.dtype = KERNA_INT64}};
    kn_result result = {
        .term = 0, .reduces = true, .reduction = (kn_reduction)routine.variant, .position = 1};
    return kn_accumulator_of(&result, terms);
}

int kn_routine_lanes(kn_target target, kn_routine routine) {
    int vector_bytes = kn_machine_of(target)->vector_bytes;
    if (routine.kind == KN_ROUTINE_OPERATION || routine.kind == KN_ROUTINE_CAST)
        return vector_bytes / KN_MAX(kn_size(routine.dtype), kn_size(kn_routine_result_dtype(routine)));
    if (routine.kind == KN_ROUTINE_ACCUMULATE) return 1;
    kn_accumulator a = kn_routine_accumulator(routine);
    return KN_MIN(vector_bytes / KN_MAX(kn_size(a.block_dtype), kn_size(a.position_dtype)),
                  KN_MOST_REDUCER_LANES);
}

kn_callable kn_find_routine(const kn_routine_table *table, kn_target target, kn_routine routine) {
    if (routine.kind == KN_ROUTINE_NONE) return (kn_callable){0};
    kn_routine twin = kn_routine_in_table(routine);
    const kn_loaded *group =
        atomic_load_explicit(&table->groups[kn_routine_group(twin)], memory_order_acquire);
    return (kn_callable){kn_entry_in_group(group, (size_t)first_slots[twin.kind] + (size_t)twin.variant),
                         kn_routine_lanes(target, twin), kn_routine_result_dtype(routine),
                         routine.kind == KN_ROUTINE_OPERATION &&
                             kn_can_fault((kn_op)routine.variant, routine.dtype)};
}
