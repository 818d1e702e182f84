/* A form is a kernel without the numbers that vary from call to call: its stages and their schedules, with
 * most extents, strides and offsets replaced by parameters. It holds all that shapes the code and nothing
 * else, so its hash is the kernel's key in every cache. It is expanded to code only when no cache has that.
 *
 * A task is one tile. It runs the stages in order, each a loop nest around a list of terms. fuse/stage.h and
 * schedule/schedule.h explain the members that are named after theirs. */
#pragma once

#include "codegen/code.h"
#include "schedule/schedule.h"
#include "support/map.h"
#include "tuning/tactics.h"

/* The hash takes each record's bytes up to its first pointer, and then the arrays that the pointers lead to.
 * So a new member needs no further code, if it goes before the pointers and leaves no padding. */
#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wpadded"

/* A number that is compiled in, or the index of the parameter that holds it. */
typedef struct kn_quantity {
    int32_t value;
    kn_flag is_parameter;
} kn_quantity;

typedef enum kn_space {
    KN_SPACE_BUFFER,
    KN_SPACE_SCRATCH,
    KN_SPACE_NUMBERS /* no memory: the address is itself the value */
} kn_space;

typedef struct kn_prefetch_form {
    kn_prefetch_kind kind;
    kn_quantity distance, next;
    int axis, row_axis, bytes;
} kn_prefetch_form;

typedef struct kn_access_form {
    kn_space space;
    kerna_dtype dtype;
    kn_quantity start; /* a buffer's index, or else an offset */
    int16_t index_count, sliver_lanes;
    kn_flag may_gather; /* by one instruction, if the tactic says so */
    kn_quantity index_strides[KN_MAX_INDICES];
    kn_prefetch_form prefetch;

    kn_quantity *strides;      /* for each axis of the stage */
    kn_quantity *tile_strides; /* for each tiled axis of the kernel, from one tile to the next */
    const char *name;          /* no part of the hash */
} kn_access_form;

typedef struct kn_axis_form {
    int tile;           /* the kernel's tiled axis that gives its extent, or KN_NONE */
    kn_quantity extent; /* if it has no tile */
    kn_flag reduced;
    int halo; /* that it has beyond its tile */
} kn_axis_form;

typedef struct kn_loop_form {
    kn_loop_kind kind;
    int axis, size;
    kn_tail tail;
    int streams, narrow_lanes;
    kn_quantity slot_stride;
} kn_loop_form;

typedef struct kn_staging_form {
    kn_staging_kind kind;
    int loop, access;
    kn_flag is_ordered, has_chains, stops_early, pins_rows, is_narrow;
    kn_quantity uses_vnni; /* a parameter, 1 or 0, if it has code for that */
    kn_quantity count;     /* of slots, or of a run's streams, which is always compiled in */
    kn_quantity offset;
} kn_staging_form;

/* It has no loops over tasks, which are the form's tiles, and no stagings of tiles, which show in the
 * accesses. So its accesses alone say what it computes, whatever its loops and stagings are. */
typedef struct kn_stage_form {
    int rank, term_count, access_count, result_count, loop_count, staging_count;
    /* The access to a sparse matrix's row pointers, or KN_NONE. Each point along the first axis is then a
     * row, and narrows the second to its entries. */
    int pointers;
    kn_flag may_be_empty;       /* any of its loops may take no step */
    int64_t takes_lanes_singly; /* the body is written once for each lane, in scalars */

    kn_axis_form *axes;
    kn_term *terms;
    kn_access_form *accesses;
    kn_result *results;
    kn_loop_form *loops;
    kn_staging_form *stagings;
} kn_stage_form;

typedef struct kn_tile_form {
    kn_quantity count, extent, last_extent;
} kn_tile_form;

/* The tiled axes of a kernel over a sparse matrix. A task's index along them is its first row, its first
 * entry and its own number. */
enum kn_sparse_tile { KN_TILE_ROWS, KN_TILE_ENTRIES, KN_TILE_TASK, KN_SPARSE_TILE_COUNT };

typedef struct kn_form {
    kn_target target;
    int tile_count, stage_count;
    /* The buffer with each task's first row and first entry, or KN_NONE. With one, `tiles` is not used, and
     * the tiled axes are those of kn_sparse_tile. */
    int task_table;
    int tactics;   /* the buffer with their values, or KN_NONE if it has none */
    kn_flag polls; /* not 0 if a task may be so long that its loops must look for an interrupt */

    kn_tile_form *tiles; /* the last varies fastest from task to task */
    kn_stage_form *stages;
} kn_form;

#pragma GCC diagnostic pop

static inline int64_t kn_value_of(kn_quantity quantity, const int64_t *parameters) {
    return quantity.is_parameter ? parameters[quantity.value] : quantity.value;
}

static inline bool kn_is_fixed(kn_quantity quantity, int64_t value) {
    return !quantity.is_parameter && quantity.value == value;
}

/* Of the steps that a point loop's tail applies to. */
static inline int kn_last_step_lanes(const kn_loop_form *loop) {
    return loop->narrow_lanes ? loop->narrow_lanes : loop->size;
}

/* What a stage's last loops say about its body */
typedef struct kn_body_shape {
    int first_loop;
    int vector_axis, lanes;    /* KN_NONE and 1 if the stage has no axes */
    int unrolled_axis, copies; /* of the last unrolled loop; KN_NONE and 1 if there is none */
    bool is_packed;
} kn_body_shape;

kn_body_shape kn_body_shape_of(const kn_stage_form *stage);
/* How many earlier terms a term takes. */
int kn_term_argument_count(const kn_stage_form *stage, const kn_term *term);
/* The first staging of a kind, or NULL. */
const kn_staging_form *kn_staging_of_kind(const kn_stage_form *stage, kn_staging_kind kind);
/* The STREAMS loop if it is outside the block, where the tactic for streams applies. Else NULL. */
const kn_loop_form *kn_separate_streams(const kn_stage_form *stage);
/* The staging of a store in runs, or NULL. */
const kn_staging_form *kn_run_of(const kn_stage_form *stage, int access);

kn_hash kn_form_hash(kn_arena *arena, const kn_form *form);
kn_form kn_form_copy(kn_arena *arena, const kn_form *form);
kn_code kn_form_expand(kn_arena *arena, const kn_form *form, const char *name);
