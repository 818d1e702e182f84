/* The evaluator's table of routines. A routine is a small kernel that does one operation, cast or reduction
 * for one dtype, over a block of points. The code generator makes routines as it makes any kernel, so they
 * give an element the same bits.
 *
 * The table is finite, and the same for every program. It comes in groups, each of which is one image: a
 * group for each dtype, and one more for each float's maths functions. */
#pragma once

#include "kernel/reduction.h"

#include <stdatomic.h>

typedef enum kn_routine_kind {
    KN_ROUTINE_NONE,
    KN_ROUTINE_OPERATION,
    KN_ROUTINE_CAST,
    KN_ROUTINE_REDUCE_ALONG,  /* runs of neighbouring values, each to one total */
    KN_ROUTINE_REDUCE_ACROSS, /* runs of lines, each to a line of totals */
    KN_ROUTINE_ACCUMULATE     /* each value into a total of its own choosing */
} kn_routine_kind;

typedef struct kn_routine {
    kn_routine_kind kind;
    kerna_dtype dtype; /* of its last operand */
    int variant;       /* a kn_op, the dtype to cast to, or a kn_reduction */
} kn_routine;

/* An operation or a cast is a kn_kernel_entry whose tasks are lines. Its buffers are its result and then its
 * operands, and these are its parameters. Strides are in bytes. An operand with a step of 0 is one vector,
 * which serves the whole line. */
typedef struct kn_map_parameters {
    int64_t width; /* a multiple of the lanes, and not 0 */
    int64_t line_strides[4], steps[4];
} kn_map_parameters;

/* The buffers of the other routines. Values, companions and totals are dense, and a companion is a position
 * or an exponent, as in kernel/reduction.h.
 *
 * A reduction's tasks are runs: run i covers the values, or the lines, from places[i] to places[i + 1]. It
 * reads whole vectors, so it may read up to one vector past the last value, which it ignores.
 * An accumulation's tasks are values: value i goes to the total that lies places[i] bytes on. */
enum kn_reducer_buffer {
    KN_REDUCER_VALUES,
    KN_REDUCER_COMPANIONS,
    KN_REDUCER_TOTALS,
    KN_REDUCER_SECOND_TOTALS, /* the second part of each total's state, in 8 bytes */
    KN_REDUCER_PLACES,
    KN_REDUCER_BUFFER_COUNT
};

/* The parameters of a reduction across lines, in elements. A line of totals has room for whole vectors. */
typedef struct kn_across_parameters {
    int64_t width, totals_width;
} kn_across_parameters;

enum { KN_MOST_REDUCER_LANES = 16, KN_ROUTINE_GROUPS = KERNA_FLOAT64 + 2 };

/* One target's table. It starts zeroed, and any thread may fill in a group. */
typedef struct kn_routine_table {
    const struct kn_loaded *_Atomic groups[KN_ROUTINE_GROUPS];
} kn_routine_table;

/* A routine that is ready to call. */
typedef struct kn_callable {
    kn_kernel_entry entry; /* NULL for KN_ROUTINE_NONE */
    int lanes;
    kerna_dtype result_dtype; /* of an operation or a cast */
    bool can_fault;
} kn_callable;

/* routines.c */

int kn_routine_group(kn_routine routine);
/* The key under which caches and bundles hold a group's image. */
kn_hash kn_routine_group_key(kn_target target, int group);
/* The routine's group must be in the table. */
kn_callable kn_find_routine(const kn_routine_table *table, kn_target target, kn_routine routine);
/* What kn_compile_group takes to make a group's image. Raises. */
const kn_code *kn_routine_group_codes(kn_arena *arena, kn_target target, int group, size_t *count);
/* The one routine in the table that does the work of this one. Signed and unsigned addition share one. */
kn_routine kn_routine_in_table(kn_routine routine);

int kn_routine_lanes(kn_target target, kn_routine routine);
kerna_dtype kn_routine_result_dtype(kn_routine routine);
/* For a reduction or an accumulation. Its positions are int64. */
kn_accumulator kn_routine_accumulator(kn_routine routine);

/* routine_code.c. Raises. */
kn_code kn_routine_code(kn_arena *arena, kn_target target, kn_routine routine);
