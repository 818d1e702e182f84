/* The planner's working data, and its passes in the order in which they run. */
#pragma once

#include "fuse/tuning.h"
#include "plan/plan.h"
#include "runtime/machine.h"

#include <stdlib.h>

typedef struct kn_stage kn_stage;
typedef struct kn_kernel kn_kernel;

/* An operand, or a value that one stage stores for others. */
typedef struct kn_buffer {
    kn_home home;
    size_t index;
    int64_t offset, bytes; /* of a temporary, or of one tile in scratch */
    const char *name;
    kn_stage *writer;
    bool has_parts;                 /* several stages write it, so its readers wait for them all */
    size_t ready_level, ready_wave; /* if so: after the parts seen so far */
    bool is_placed;
    size_t reader_count;
    bool is_read_by_its_kernel, is_read_by_others;
    size_t last_wave; /* that reads it */
    struct {
        const kn_kernel *by;
        int64_t bytes;
    } counted; /* towards a kernel's size */
} kn_buffer;

typedef struct kn_access {
    kn_buffer *buffer; /* NULL for positions */
    kerna_dtype dtype;
    bool stores;
    int64_t offset;
    int64_t *strides;
    int index_count; /* see kn_access_form */
    int64_t index_strides[2];
    /* Each index lies in [0, its count). That holds too for one that sums several, as bytes with a stride of
     * 1: its lowest value is moved into `offset`. */
    int64_t index_counts[2];
    int64_t index_reach;   /* the bytes that its indices choose from */
    int64_t part_stride;   /* between the partial results of a split axis, or of a scatter's tasks */
    int64_t *tile_strides; /* for each of the kernel's tiled axes */
    size_t use;            /* tells apart loads that must not be shared, even if they are equal */
    int stream_count;      /* see kn_streams_form */
    int64_t stream_offset;
    int64_t prefetch;
    kn_lookahead_form lookahead;
} kn_access;

/* An axis cut into `count` tiles, of which the last may differ. */
typedef struct kn_cut {
    int64_t count, extent, last_extent;
} kn_cut;

/* In a stage that has segments, the rows and entries are tiled by the segments' tasks, and no other axis is.
 */
typedef enum kn_role { KN_ROLE_DENSE, KN_ROLE_ROWS, KN_ROLE_ENTRIES } kn_role;

typedef struct kn_axis {
    int64_t extent;
    bool reduced;
    kn_cut parts;        /* if its count is not 0, each part of this reduced axis gets a result of its own */
    int shared;          /* the kernel's axis that this one is, or KN_NONE */
    int tile;            /* its place among the kernel's tiled axes, or KN_NONE */
    int64_t least, most; /* its extent within a tile */
    kn_role role;
} kn_axis;

/* One loop nest: terms at each point of a shape, and what becomes of them. */
struct kn_stage {
    int rank;
    kn_axis *axes; /* outermost first, once they are ordered */
    KN_LIST(kn_term) terms;
    KN_LIST(kn_access) accesses;
    KN_LIST(kn_result) results;
    size_t level, index;
    size_t phase;             /* see phases.c */
    const kn_stage *consumer; /* the first stage that reads it */
    bool runs_last;           /* a copy to an output, which waits until all inputs are read */
    bool fills_panel;
    const kn_segments *segments;
    kn_stage *background; /* for a scatter: the stage that fills its buffer first */
    bool is_background;
    bool in_place; /* so no point may be visited twice */
    kn_kernel *kernel;
    kn_schedule schedule;
    int64_t *slot_strides, total_count;
    const char *why_vector, *why_streams;
};

typedef KN_LIST(kn_stage *) kn_stages;

/* Stages that run one after another on each tile of the axes that they share. */
struct kn_kernel {
    kn_stages stages;
    uint64_t shared; /* the shared axes that are left */
    const kn_segments *segments;
    size_t term_count, wave;
    bool has_dependents;
    kn_cut *tiles;
    int tile_count;
    int64_t task_count;
    double cycles;
    bool is_streaming;   /* its operands may come from memory */
    bool bypasses_cache; /* they cannot all be in the cache */
    bool mixes_stores;   /* but it mostly writes, and half of that may stay there */
    bool reuses;         /* its tiles are sized so that later stages find data in the cache */
    int64_t totals_offset, scratch_bytes;
    const char *why_apart; /* from the kernel that feeds it */
    const kn_plan_kernel *code;
};

typedef struct kn_planner {
    const kn_plan_request *request;
    kn_arena *arena;
    bool detours;   /* outputs that overlap inputs go through temporaries */
    bool is_frugal; /* holding few temporaries at once matters more than sharing passes and waves */
    kn_stages stages;
    KN_LIST(kn_kernel *) kernels;
    KN_LIST(kn_buffer *) temporaries;
    int64_t temporary_bytes; /* that they need, once they are placed */
} kn_planner;

/* Makes a stage for each value that must be stored, with the rest of the program fused into them. */
void kn_make_statements(kn_planner *p);
/* Cuts the stages, which are in the program's order, into phases that each make few temporaries. */
void kn_find_phases(kn_planner *p);
/* Merges stages that can share a pass over their operands. */
void kn_merge_stages(kn_planner *p);
void kn_order_axes(kn_planner *p);
/* Cuts long reductions into parts for the threads, and adds a stage that merges the parts. */
void kn_split_reductions(kn_planner *p);
/* Adds stages that copy transposed operands to panels. */
void kn_add_panels(kn_planner *p);
/* Groups stages in kernels, and sorts those by wave. */
void kn_group_kernels(kn_planner *p);
/* Gives each temporary an offset, and lets those that are never live together share memory. */
void kn_place_temporaries(kn_planner *p);
/* Whether every overlapped input is read before it is overwritten. Marks the stages that work in place. */
bool kn_check_in_place(kn_planner *p);
/* Why a stage cannot share a kernel's tasks, if either has segments; or NULL, and then it has those too. */
const char *kn_join_segments(const kn_kernel *kernel, kn_stage *stage);
void kn_tile_segments(kn_planner *p, kn_kernel *kernel);
/* Chooses the vector axis and the lanes of a stage that has segments. */
void kn_vectorize_segments(const kn_planner *p, kn_stage *stage);
void kn_merge_axes(kn_kernel *kernel);
void kn_choose_vector_axis(const kn_planner *p, kn_stage *stage);
/* Estimates the kernel's time and traffic, and returns its largest stage. */
const kn_stage *kn_measure(const kn_planner *p, kn_kernel *kernel);
void kn_choose_tiles(kn_planner *p, kn_kernel *kernel);
void kn_lay_out_tiles(kn_planner *p, kn_kernel *kernel);
void kn_choose_lanes(const kn_planner *p, kn_stage *stage);
void kn_choose_loops(kn_planner *p, kn_stage *stage);
void kn_choose_prefetches(const kn_planner *p, kn_kernel *kernel);
void kn_place_streams(kn_kernel *kernel);
/* Separates what is compiled in from what is passed at launch. */
kn_plan kn_make_steps(kn_planner *p);
void kn_describe_plan(kn_planner *p, const kn_plan *plan);
