/* Puts a stage's axes in the order of memory, and merges those that memory does not tell apart. */
#include "fuse/stage.h"

/* A store that goes against the order must be scattered, where a load can go through a panel. But a row that
 * an index picks is fetched once only if it is read in one go. */
static double vote_of(const kn_stage *stage, const kn_access *access) {
    const double store_weight = 16, row_weight = 256;
    bool picks_rows = !stage->segments && kn_row_axis(stage, access) != KN_NONE;
    return (double)kn_footprint(stage, access) * (picks_rows                             ? row_weight
                                                  : access->stores && !kn_reduces(stage) ? store_weight
                                                                                         : 1);
}

static int64_t distance_along(const kn_stage *stage, const kn_access *access, int axis) {
    int64_t jump = KN_MAX(llabs(access->index_strides[0]), llabs(access->index_strides[1]));
    return KN_MAX(llabs(access->strides[axis]), kn_index_axes(stage, access) >> axis & 1 ? jump : 0);
}

/* Above zero if the operands would have `a` inside `b`, and zero if none moves along both. */
static double votes_for_inside(const kn_stage *stage, int a, int b) {
    if (stage->axes[a].role || stage->axes[b].role) return -1;
    double votes = 0;
    KN_EACH(access, stage->accesses) {
        int64_t along_a = distance_along(stage, access, a), along_b = distance_along(stage, access, b);
        if (along_a && along_b && along_a != along_b)
            votes += along_a < along_b ? vote_of(stage, access) : -vote_of(stage, access);
    }
    return votes;
}

static void sort_axes(kn_stage *stage) {
    int order[KN_MAX_RANK] = {0};
    for (int axis = 0; axis < stage->rank; axis++) {
        int place = axis;
        for (int i = axis - 1; i >= 0; i--) {
            double votes = votes_for_inside(stage, order[i], axis);
            if (votes < 0) break;
            place = votes > 0 ? i : place;
        }
        memmove(order + place + 1, order + place, (size_t)(axis - place) * sizeof *order);
        order[place] = axis;
    }
    kn_select_axes(stage, order, stage->rank);
}

/* Walks an axis from its other end, if no operand runs forward along it. */
static void face_forward(kn_stage *stage, int axis) {
    if (stage->axes[axis].role) return;
    KN_EACH(access, stage->accesses) {
        if (access->strides[axis] > 0) return;
    }
    KN_EACH(access, stage->accesses) {
        access->offset += access->strides[axis] * (stage->axes[axis].extent - 1);
        access->strides[axis] = -access->strides[axis];
    }
}

static void merge_unshared(kn_stage *stage, bool only_reduced) {
    for (int outer = stage->rank - 2; outer >= 0; outer--) {
        const kn_axis *axes = &stage->axes[outer];
        bool may_merge =
            only_reduced ? axes[0].reduced : axes[0].shared == KN_NONE && axes[1].shared == KN_NONE;
        if (may_merge && kn_axes_are_contiguous(stage, outer, outer + 1))
            kn_join_axes(stage, outer, outer + 1);
    }
}

/* Kept axes stay apart for now: the next stage may need to tell them apart, to share them. */
void kn_order_axes(kn_planner *p) {
    KN_EACH(item, p->stages) {
        sort_axes(*item);
        for (int axis = 0; axis < (*item)->rank; axis++) face_forward(*item, axis);
        merge_unshared(*item, true);
    }
}

static void try_merging_shared(kn_kernel *kernel, int outer, int inner) {
    KN_EACH(stage, kernel->stages) {
        if (!kn_axes_are_contiguous(*stage, kn_shared_axis(*stage, outer), kn_shared_axis(*stage, inner)))
            return;
    }
    KN_EACH(stage, kernel->stages)
        kn_join_axes(*stage, kn_shared_axis(*stage, outer), kn_shared_axis(*stage, inner));
    kernel->shared &= ~(UINT64_C(1) << outer);
}

void kn_merge_axes(kn_kernel *kernel) {
    const kn_stage *first = kernel->stages.items[0];
    for (int axis = first->rank - 2; axis >= 0 && !kernel->segments; axis--) {
        if (first->axes[axis].shared != KN_NONE && first->axes[axis + 1].shared != KN_NONE)
            try_merging_shared(kernel, first->axes[axis].shared, first->axes[axis + 1].shared);
    }
    KN_EACH(stage, kernel->stages) merge_unshared(*stage, false);
}
