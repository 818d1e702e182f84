/* The evaluator's insides.
 *
 * For each task it finds the tile, and runs each stage over that tile a block at a time. It ignores the
 * stage's schedule.
 *
 * - A block is up to KN_BLOCK_POINTS points: a range along the stage's inner axis, which makes a line, and a
 *   range of lines along its outer axis. If those two are short, more axes are folded into the lines. Every
 *   other axis is at one point.
 * - A grid is a term's values over the block (grid.h). A load that is contiguous within lines is a grid over
 *   the operand itself, and costs nothing.
 * - A register is room in the workspace for one grid. Terms that are never live together share one.
 * - Totals are a reduction's state for the block's kept points, over all blocks along the reduced axes.
 * - A run is the points that go to one total, or to one line of totals.
 *
 * Take y = x * scale + bias, with x of float32[4096,256], scale of [4096,1] and bias of [256]. A block is 8
 * lines of 256. The three loads are grids over the inputs: scale's has a step of 0, and bias's a line stride
 * of 0. One call of the routine multiply_float32 fills a register, and one of add_float32 writes straight to
 * y.
 *
 * In a ragged stage, axis 0 is a sparse matrix's rows and axis 1 is their entries. The entries are a side of
 * the block, which runs on across the ends of rows. Axis 0 advances by a batch of rows, and to an access that
 * moves with the rows, each entry's row is one more index. */
#pragma once

#include "execute/evaluator.h"
#include "execute/grid.h"

enum {
    KN_BLOCK_POINTS = 2048,
    /* The extra lines hold what routines read or write past the last point. They also keep registers from
     * sharing the low bits of their addresses, which would make loads wait for unrelated stores. */
    KN_REGISTER_BYTES = KN_BLOCK_POINTS * 8 + 5 * 64,
    /* A stage has one axis more than its form, of extent 1, for a side of the block that has no other. */
    KN_BLOCK_AXES = KN_MAX_RANK + 1
};

enum kn_ragged_axis { KN_RAGGED_ROWS, KN_RAGGED_ENTRIES };

/* The registers that belong to no term. */
enum kn_spare_register {
    KN_SPARE_OPERANDS, /* with the next two, for operands that a routine cannot take as they lie */
    KN_SPARE_SECOND_OPERAND,
    KN_SPARE_THIRD_OPERAND,
    KN_SPARE_CAST,
    KN_SPARE_SCALED,     /* finished products, until they are cast and stored */
    KN_SPARE_PLACES,     /* offsets in bytes, or the bounds of runs */
    KN_SPARE_ROW_STARTS, /* the first entry of each row in the batch, and the end of the last */
    KN_SPARE_FOLDED,     /* each line's offset, for an access that has no one stride over the folded axes */
    KN_SPARE_ROWS,       /* the row of each entry in the block */
    KN_SPARE_COUNT
};

/* A form's parts with their parameters filled in, and their routines and registers found. */

typedef struct kn_ready_access {
    char *memory; /* NULL if it only counts */
    int64_t start, tile_offset;
    int64_t *strides; /* for each axis */
    int64_t index_strides[2];
    /* For slivers: their lanes, and how much further than the stride the next one lies. No block straddles
     * two. */
    int64_t sliver_lanes, sliver_gap;
    int index_count;
    kerna_dtype dtype;
} kn_ready_access;

typedef struct kn_ready_term {
    kn_callable routine;
    char *own_register;
    int direct_store; /* an access to which it may be written as it is computed, or KN_NONE */
    int last_use;     /* a later term, or the count of terms if a result needs it */
    int next_free;    /* links the terms whose registers are free, while registers are handed out */
    kn_grid grid;     /* in the block at hand */
} kn_ready_term;

/* The routines that a result may need. */
enum kn_result_routine {
    KN_RESULT_COMPANION_CAST,
    KN_RESULT_ALONG,
    KN_RESULT_ACROSS,
    KN_RESULT_ACCUMULATE,
    KN_RESULT_SCALE, /* of a product by its exponent */
    KN_RESULT_CAST,  /* to the dtype that is stored */
    KN_RESULT_ROUTINE_COUNT
};

typedef struct kn_ready_result {
    kn_callable routines[KN_RESULT_ROUTINE_COUNT];
    kn_accumulator accumulator;
    char *totals[2]; /* a register for each part of a reduction's state */
} kn_ready_result;

typedef struct kn_ready_stage {
    const kn_stage_form *form;
    kn_ready_access *accesses;
    kn_ready_term *terms;
    kn_ready_result *results;
    bool reduces, is_ragged;
    bool is_in_place; /* it stores where it loads, so a block's loads are all copied before any store */
    int inner, outer; /* the block's axes */
    int folded_count, kept_count;
    uint8_t folded[KN_BLOCK_AXES]; /* kept or reduced as the outer axis is */
    uint8_t order[KN_BLOCK_AXES];  /* of the loops over blocks: the kept axes, and then the reduced ones */
    int64_t limits[KN_BLOCK_AXES]; /* the most of each axis that a block takes */
} kn_ready_stage;

/* A block's axes, and its size. Its lines run through the outer axis, and then through each folded one. */
typedef struct kn_block {
    int outer, inner;
    kn_block_size size;
    int folded_count; /* how many of its stage's folded axes it has: all or none */
} kn_block;

/* One thread's run of a step. */
typedef struct kn_evaluation {
    const kn_evaluated_step *step;
    kn_ready_stage *stages;
    char *spares, *workspace_end;
    int32_t fault;
    /* Where it is */
    const kn_ready_stage *stage;
    int64_t extents[KN_BLOCK_AXES];                     /* of the tile */
    int64_t first[KN_BLOCK_AXES], count[KN_BLOCK_AXES]; /* of the block, within the tile */
    kn_block block;
    /* In a ragged stage: each entry's row, from the batch's first. It has no data until it is needed. */
    kn_grid rows;
    unsigned blocks_run;
    bool is_stopped;
} kn_evaluation;

static inline int64_t kn_number_for(const kn_evaluated_step *step, kn_quantity quantity) {
    return kn_value_of(quantity, step->parameters);
}

static inline char *kn_spare(const kn_evaluation *e, int which) {
    return e->spares + (ptrdiff_t)which * KN_REGISTER_BYTES;
}

/* Whether a routine may read past the end of a grid with this data. All of the scratch has more of the
 * workspace after it. */
static inline bool kn_is_padded(const kn_evaluation *e, const char *data) {
    return (uintptr_t)data >= (uintptr_t)e->step->scratch && (uintptr_t)data < (uintptr_t)e->workspace_end;
}

static inline bool kn_has_totals(const kn_result *result) {
    return result->reduces || result->scans;
}

static inline bool kn_reduces_axis(const kn_stage_form *stage, int axis) {
    return axis < stage->rank && stage->axes[axis].reduced;
}

/* Whether each row of a sparse matrix has totals of its own. */
static inline bool kn_folds_rows(const kn_ready_stage *stage) {
    return stage->is_ragged && stage->form->axes[KN_RAGGED_ENTRIES].reduced;
}

/* The slots that a line of totals takes, where another line follows it. */
static inline int64_t kn_totals_width(int64_t width) {
    return (width + KN_MOST_REDUCER_LANES - 1) / KN_MOST_REDUCER_LANES * KN_MOST_REDUCER_LANES;
}

/* workspace.c: needs `step`; sets `stages` and the workspace's bounds. */
void kn_prepare_stages(kn_evaluation *e);
/* block_shape.c: needs the stage's accesses; sets its block's axes, their order and their limits. */
void kn_shape_blocks(const kn_evaluated_step *step, kn_ready_stage *stage);

/* Of the block's first point, before any index moves it. */
static inline int64_t kn_first_offset(const kn_evaluation *e, const kn_ready_access *access) {
    int64_t offset = access->tile_offset;
    for (int axis = 0; axis < e->stage->form->rank; axis++) offset += e->first[axis] * access->strides[axis];
    if (access->sliver_lanes)
        offset += e->first[e->stage->form->rank - 1] / access->sliver_lanes * access->sliver_gap;
    return offset;
}

static inline int64_t kn_line_count(const kn_evaluation *e, const kn_block *block) {
    int64_t lines = e->count[block->outer];
    for (int i = 0; i < block->folded_count; i++) lines *= e->count[e->stage->folded[i]];
    return lines;
}

/* Whether the outer axis's stride leads on through the folded axes too. */
static inline bool kn_has_line_stride(const kn_evaluation *e, const kn_ready_access *access,
                                      const kn_block *block) {
    int64_t span = access->strides[block->outer];
    for (int i = 0, before = block->outer; i < block->folded_count; before = e->stage->folded[i++]) {
        span *= e->count[before];
        if (access->strides[e->stage->folded[i]] != span) return false;
    }
    return true;
}

/* Where an access lies over a block, before any index moves it. If it has no line stride, the offsets of its
 * lines count as an index. */
static inline kn_grid kn_access_grid(const kn_evaluation *e, int access, const kn_block *block) {
    const kn_ready_access *ready = &e->stage->accesses[access];
    bool has_stride = block->size.height > 1 && kn_has_line_stride(e, ready, block);
    return (kn_grid){ready->memory ? ready->memory + kn_first_offset(e, ready) : NULL,
                     has_stride ? ready->strides[block->outer] : 0,
                     block->size.width > 1 ? ready->strides[block->inner] : 0, ready->dtype};
}

/* Where to put values that are copied or computed. */
typedef struct kn_destination {
    char *room;            /* a register */
    const kn_grid *wanted; /* where they are to be stored, which saves a copy if it can be used; or NULL */
    kn_grid *result;       /* gets the place where they are */
} kn_destination;

/* block_access.c. `indices` are the terms for the access's indices. */

/* Copies nothing if the values can be used where they lie. */
void kn_load_block(kn_evaluation *e, int access, const int *indices, const kn_destination *to);
void kn_block_positions(kn_evaluation *e, int access, const kn_destination *to);
void kn_store_block(kn_evaluation *e, int access, const int *indices, const kn_block *block,
                    const kn_grid *values);
/* Each point's distance in bytes from the access's grid's data, in KN_SPARE_PLACES. */
int64_t *kn_point_offsets(kn_evaluation *e, int access, const int *indices);

/* The rows of the batch that have entries in the block, and maybe some empty ones. */
typedef struct kn_row_range {
    int64_t first, count;
} kn_row_range;

kn_row_range kn_rows_in_block(const kn_evaluation *e);

/* block_terms.c */

/* Calls an operation or a cast. */
void kn_call_map(kn_evaluation *e, const kn_callable *routine, const kn_grid *const *operands, int count,
                 kn_block_size size, const kn_destination *to);
/* Casts into KN_SPARE_CAST, and returns `cast`. If there is no routine, it returns the values as they are. */
const kn_grid *kn_cast_grid(kn_evaluation *e, const kn_callable *routine, const kn_grid *values,
                            kn_block_size size, kn_grid *cast);
/* Sets each term's grid. */
void kn_compute_terms(kn_evaluation *e);

/* block_steps.c */

/* Returns the running values, in KN_SPARE_SCALED. */
kn_grid kn_scan_block(kn_evaluation *e, const kn_result *result, const kn_ready_result *ready);
/* For a scatter that combines in its own dtype. */
void kn_combine_block(kn_evaluation *e, const kn_result *result);

/* block_results.c */

void kn_start_totals(kn_evaluation *e);
/* Stores, accumulates or reduces each result's term over the block. */
void kn_deliver_results(kn_evaluation *e);
void kn_finish_totals(kn_evaluation *e);
