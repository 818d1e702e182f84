/* Fusion decides which values are stored, which work shares a loop nest or a kernel, and in what order the
 * kernels run. stage.h has the vocabulary. */
#pragma once

#include "fuse/request.h"
#include "fuse/stage.h"

/* Elements of an output that one store must write: all of them, or one part of a join. */
typedef struct kn_output_part {
    size_t output;
    int rank;
    int64_t offset;
    const int64_t *shape, *strides;
} kn_output_part;

/* How a second attempt at fusion saves memory that the first has spent */
typedef struct kn_thrift {
    bool is_frugal; /* holding few temporaries at once matters more than sharing passes and waves */
    const bool *is_recomputed; /* NULL, or by a tensor's id: it is computed at each use, and not stored */
} kn_thrift;

/* Which outputs are computed in temporaries, and copied at the end */
typedef enum kn_detours {
    KN_DETOUR_NONE,
    KN_DETOUR_OVERLAPS, /* those that overlap inputs, unless they are updates in place */
    KN_DETOUR_ALL
} kn_detours;

typedef struct kn_fusion {
    const kn_plan_request *request;
    const kn_thresholds *thresholds;
    kn_arena *arena;
    kn_detours detours;
    kn_thrift thrift;
    kn_stage draft; /* whose lists are lent to each stage while it is built */

    bool has_updates;          /* the program has an assignment or a scatter */
    bool *is_updated_in_place; /* for each output: it holds its input's values from the start. NULL if none
                                  does. */

    kn_stages stages;
    uint32_t checked_wave;        /* the first after all stages that guard the outputs */
    KN_LIST(kn_kernel *) kernels; /* by wave */
    KN_LIST(kn_buffer *) temporaries;
    int64_t temporary_bytes;              /* that they need, once they are placed */
    KN_LIST(kn_output_part) joined_parts; /* of the outputs that are written part by part */
} kn_fusion;

/* Runs the passes below. */
kn_fusion kn_fuse(const kn_plan_request *request);

/* statements.c: makes a stage for each value that must be stored, with the rest of the program fused into
 * them. They come in the program's order, with one result each. */
void kn_make_statements(kn_fusion *fusion);
/* checks.c: an index into an axis of extent 1, or into a pad's zeros, leads nowhere, and later passes drop
 * such terms. This gives the check of each a stage of its own. */
void kn_keep_unused_checks(kn_fusion *fusion);
/* checks.c: needs the stages in the program's order. Has every fault found before any output is stored, and
 * returns false if it cannot. */
bool kn_check_before_storing(kn_fusion *fusion);
/* phases.c: needs the stages in the program's order, and sets their phases. */
void kn_find_phases(kn_fusion *fusion);
/* merge.c: needs one result in each stage. Merges stages that can share a pass, and sorts them by level. */
void kn_merge_stages(kn_fusion *fusion);
/* axes.c: puts each stage's axes in the order of memory. */
void kn_sort_axes(kn_fusion *fusion);
/* axes.c: makes one axis of neighbouring reduced axes that memory does not tell apart. */
void kn_join_reduced_axes(kn_fusion *fusion);
/* axes.c: makes one axis of two if memory does not tell them apart, and returns whether it has. */
bool kn_try_joining(kn_stage *stage, int outer, int inner);
/* products.c: orders the axes of each product, and decides on its lanes, its packs and its parts. */
void kn_plan_products(kn_fusion *fusion);
/* packs.c: adds the stages that pack factors whole. */
void kn_pack_whole_factors(kn_fusion *fusion);
/* axes.c: puts a kept axis inside a short reduced one, where that needs only a small operand transposed. */
void kn_move_kept_axes_inside(kn_fusion *fusion);
/* split.c: cuts long reductions into parts for the threads, and adds stages that merge the parts. */
void kn_split_reductions(kn_fusion *fusion);
/* panels.c: adds stages that transpose operands which lie across the order of the axes. */
void kn_add_panels(kn_fusion *fusion);
/* kernels.c: groups stages in kernels and those in waves. Sets the shared axes, and moves the temporaries
 * that stay within one kernel to scratch. */
void kn_group_kernels(kn_fusion *fusion);
/* packs.c: needs the kernels. Adds the stages that pack factors tile by tile. */
void kn_pack_factors_by_tile(kn_fusion *fusion);
/* overlaps.c: needs the kernels. Has each stage that stores by tile do so through scratch. */
void kn_store_through_tiles(kn_fusion *fusion);
/* temporaries.c: needs the waves. Gives each temporary an offset. */
void kn_place_temporaries(kn_fusion *fusion);
/* in_place.c: needs the kernels. Returns whether every overlapped input is read before it is overwritten, and
 * marks the stages that work in place. */
bool kn_check_in_place(kn_fusion *fusion);
/* axes.c: needs the kernels. Joins kept axes too, where all the stages that share them agree. */
void kn_join_kept_axes(kn_fusion *fusion);

/* scan_parts.c */

/* Has a stage store the running reduction of its term, along its reduced axis. */
void kn_make_scan(kn_stage *stage, kn_reduction reduction);
/* Whether a scan must take its points one by one, since some of them alone might overflow. */
bool kn_scans_singly(const kn_stage *scan);
/* Cuts a scan into parts if it is long, and appends the stages that must come before it. */
void kn_split_scan(kn_fusion *fusion, kn_stage *scan, kn_stages *stages);

/* halos.c, for kn_group_kernels */

void kn_find_final_readers(kn_fusion *fusion);
/* Whether a stage may share an axis of the kernel that is longer than its own. */
bool kn_may_take_halo(const kn_kernel *kernel, int shared, const kn_stage *stage, int axis,
                      const kn_tuning *tuning);
/* Whether any axis that it shares is such. */
bool kn_needs_halos(const kn_kernel *kernel, const kn_stage *stage);
void kn_set_halos(kn_kernel *kernel);

/* sparse_tasks.c, for kn_group_kernels and kn_fuse */

/* Says why a stage cannot share a kernel's tasks, where either runs over a sparse matrix. Or it returns NULL,
 * and gives the stage the kernel's segments. */
const char *kn_share_sparse_tasks(const kn_kernel *kernel, kn_stage *stage);
/* Gives each ragged stage the access to its row pointers. */
void kn_add_row_pointers(kn_fusion *fusion);
