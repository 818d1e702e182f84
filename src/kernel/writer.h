/* Writes a kn_code. A pure value is made once, in the outermost block where its arguments are known, and
 * only if something uses it. So callers ask for whatever they need, wherever they need it. Asked twice for
 * `base + i * stride + j * 4` inside loops over i and j, the writer makes each node once, and puts
 * `base + i * stride` outside the loop over j. Loads count as pure, so they are hoisted too.
 *
 * Here a *block* is a list of nodes, as in codegen/code.h, and its *depth* is the number of loops around
 * it. */
#pragma once

#include "kernel/form.h"

typedef KN_LIST(kn_ref) kn_refs;

typedef struct kn_open_block {
    kn_ref loop; /* whose body this is */
    kn_ref first, last;
} kn_open_block;

typedef struct kn_writer {
    kn_arena *arena;
    const kn_machine *machine; /* if it expands a form */
    KN_LIST(kn_node) nodes;
    KN_LIST(int) depths;             /* of each node's block */
    KN_LIST(kn_open_block) blocks;   /* those that are open */
    kn_map known;                    /* from a pure node's contents to the node */
    int load_depth, load_epoch;      /* see kn_order_loads */
    bool polls;                      /* as in the form */
    kn_ref tactics[KN_TACTIC_COUNT]; /* their int64 values, if the form has any */
} kn_writer;

kn_writer kn_writer_new(kn_arena *arena);
kn_code kn_writer_finish(kn_writer *w, const char *name);

static inline kerna_dtype kn_dtype_at(const kn_writer *w, kn_ref value) {
    return w->nodes.items[value].dtype;
}

static inline int kn_lanes_at(const kn_writer *w, kn_ref value) {
    return w->nodes.items[value].lanes;
}

/* A node with no effect, which is made once and hoisted. */
kn_ref kn_pure(kn_writer *w, kn_node node);
/* A node that stays where it is put: a store, or a load of what the stage itself stores. */
kn_ref kn_effect(kn_writer *w, kn_node node);
/* Stores a value's lanes to consecutive elements. */
void kn_store_at(kn_writer *w, kn_ref address, kn_ref value);
/* Prefetches the lines at some addresses, at the level that a tactic gives. */
void kn_prefetch_at(kn_writer *w, kn_refs addresses, kn_tactic tactic);
/* Loads consecutive elements, after the stores that come before it. `name` may be NULL. */
kn_ref kn_read_back(kn_writer *w, kn_ref address, kerna_dtype dtype, int lanes, const char *name);
/* From here on, pure loads see the stores made so far: none is hoisted out of the open block, and none is
 * shared with an earlier one. */
void kn_order_loads(kn_writer *w);
kn_ref kn_named(kn_writer *w, kn_ref value, const char *name);

/* Returns the loop's variable. With `takes_a_step`, the body runs before the first test. A *carry* is a value
 * that one iteration hands to the next. Carries are made before anything else in the body. */
kn_ref kn_open_loop(kn_writer *w, kn_ref from, kn_ref to, kn_ref step, bool takes_a_step, const char *name);
kn_ref kn_carry(kn_writer *w, kn_ref initial);
void kn_close_loop(kn_writer *w);
/* Ends the open loop early if a scalar is true. Nothing may follow it in the body. */
void kn_leave_loop_if(kn_writer *w, kn_ref condition);
/* Opens a loop that runs once if a scalar is true, and else not at all. */
void kn_open_if(kn_writer *w, kn_ref condition, const char *name);
/* After the loop is closed: sets what the carry becomes in each iteration, and returns its last value. */
kn_ref kn_carry_out(kn_writer *w, kn_ref carry, kn_ref next);

kn_ref kn_literal(kn_writer *w, kerna_dtype dtype, int lanes, uint64_t bits);
kn_ref kn_operate(kn_writer *w, kn_op op, kn_ref a, kn_ref b);
/* Whether any or every lane of some bools is true, as a scalar. */
kn_ref kn_any_lane(kn_writer *w, kn_ref bools);
kn_ref kn_every_lane(kn_writer *w, kn_ref bools);
kn_ref kn_cast(kn_writer *w, kn_ref value, kerna_dtype dtype);
kn_ref kn_where(kn_writer *w, kn_ref condition, kn_ref yes, kn_ref no);
kn_ref kn_shuffle_lanes(kn_writer *w, kn_ref a, kn_ref b, const uint8_t *table, int lanes);

/* int64 scalars and pointers, with constants folded */
kn_ref kn_int64(kn_writer *w, int64_t value);
kn_ref kn_quantity_value(kn_writer *w, kn_quantity quantity);
kn_ref kn_int64_add(kn_writer *w, kn_ref a, kn_ref b);
kn_ref kn_int64_subtract(kn_writer *w, kn_ref a, kn_ref b);
kn_ref kn_int64_multiply(kn_writer *w, kn_ref a, kn_ref b);
kn_ref kn_int64_divide(kn_writer *w, kn_ref a, kn_ref b);
kn_ref kn_int64_minimum(kn_writer *w, kn_ref a, kn_ref b);
kn_ref kn_address(kn_writer *w, kn_ref pointer, kn_ref offset);
/* The bytes from the start of its cache line. */
kn_ref kn_place_in_line(kn_writer *w, kn_ref pointer);
