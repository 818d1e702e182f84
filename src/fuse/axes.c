/* Puts a stage's axes in the order of memory, and joins those that memory does not tell apart. So `a.T + 1`
 * on a contiguous array of any rank becomes one loop. */
#include "fuse/build.h"
#include "fuse/measure.h"

/* Operands vote on the order, each by its size. A store that goes against the order must be scattered, where
 * a load can go through a panel, so a store counts for more. A row that an index picks counts for most: it is
 * fetched once only if it is read in one go. */
static double vote_of(const kn_stage *stage, const kn_access *access) {
    const double store_weight = 16, row_weight = 256;
    double bytes = (double)kn_footprint(stage, access);
    if (!stage->segments && kn_row_axis(stage, access) != KN_NONE) return bytes * row_weight;
    return access->stores && !kn_reduces(stage) ? bytes * store_weight : bytes;
}

/* How far the access moves in one step along an axis. A new index moves it by about its stride. */
static int64_t distance_along(const kn_stage *stage, const kn_access *access, int axis) {
    int64_t distance = llabs(access->strides[axis]);
    if (!(kn_index_axes(stage, access) >> axis & 1)) return distance;
    for (int i = 0; i < access->index_count; i++)
        distance = KN_MAX(distance, llabs(access->index_strides[i]));
    return distance;
}

/* Of an axis of windows and the reduced axis within them. With the windows inside, each lane has a result of
 * its own. */
static bool goes_inside_windows(const kn_stage *stage, int a, int b) {
    int kept = stage->axes[a].reduced ? b : a, reduced = a + b - kept;
    bool has_many_windows = stage->axes[kept].extent >= KN_MIN(stage->axes[reduced].extent, KN_VECTOR_POINTS);
    return has_many_windows == (a == kept);
}

/* Above zero if the operands would have `a` inside `b`, and zero if none moves along both. A sparse matrix's
 * axes stay where they are. */
static double votes_for_inside(const kn_stage *stage, int a, int b) {
    if (stage->axes[a].role || stage->axes[b].role) return -1;
    double votes = 0;
    KN_EACH(access, stage->accesses) {
        int64_t along_a = distance_along(stage, access, a), along_b = distance_along(stage, access, b);
        if (along_a && along_b && along_a != along_b)
            votes += along_a < along_b ? vote_of(stage, access) : -vote_of(stage, access);
        else if (kn_slides_along(access, a, b) && stage->axes[a].reduced != stage->axes[b].reduced)
            votes += goes_inside_windows(stage, a, b) ? vote_of(stage, access) : -vote_of(stage, access);
    }
    return votes;
}

/* An insertion sort, in which an axis passes those that no operand compares it with. Returns whether any axis
 * has moved. */
static bool sort_axes(kn_stage *stage) {
    int order[KN_MAX_RANK];
    bool has_moved = false;
    for (int axis = 0; axis < stage->rank; axis++) {
        int place = axis;
        for (int i = axis - 1; i >= 0; i--) {
            double votes = votes_for_inside(stage, order[i], axis);
            if (votes < 0) break;
            if (votes > 0) place = i;
        }
        for (int i = axis; i > place; i--) order[i] = order[i - 1];
        order[place] = axis;
        has_moved |= place != axis;
    }
    if (has_moved) kn_select_axes(stage, order, stage->rank);
    return has_moved;
}

/* Walks an axis from its other end, if some operand runs backward along it and none runs forward. */
static bool face_forward(kn_stage *stage, int axis) {
    bool runs_backward = false;
    KN_EACH(access, stage->accesses) {
        if (access->strides[axis] > 0) return false;
        runs_backward |= access->strides[axis] < 0;
    }
    if (!runs_backward || stage->axes[axis].role || axis == stage->split_axis ||
        (kn_scans(stage) && stage->axes[axis].reduced))
        return false;
    KN_EACH(access, stage->accesses) {
        access->offset += access->strides[axis] * (stage->axes[axis].extent - 1);
        access->strides[axis] = -access->strides[axis];
    }
    return true;
}

void kn_sort_axes(kn_fusion *fusion) {
    KN_EACH(item, fusion->stages) {
        kn_stage *stage = *item;
        if (stage->scatters && kn_keeps_order(stage)) continue;
        bool has_changed = sort_axes(stage);
        for (int axis = 0; axis < stage->rank; axis++) has_changed |= face_forward(stage, axis);
        if (has_changed) stage->rules |= kn_rule_bit(KN_RULE_SORT_AXES);
    }
}

/* The bytes that must be transposed for lanes to run along a kept axis, or -1 if an element of theirs would
 * serve fewer than `least_uses` points. A result that lies across the axis counts too. */
static int64_t bytes_to_transpose(const kn_stage *stage, int axis, int64_t least_uses) {
    int64_t bytes = 0, points = kn_point_count(stage);
    KN_EACH(access, stage->accesses) {
        int64_t size = kn_size(access->dtype), own = kn_footprint(stage, access);
        if (!access->buffer || !access->strides[axis] || access->strides[axis] == size) continue;
        bool can_go_in_panel = access->strides[stage->rank - 1] == size;
        if (points / (own / size) < least_uses || !(access->stores || can_go_in_panel)) return -1;
        bytes += own;
    }
    return bytes;
}

/* In `sum((p[:, None, :] - c) ** 2, axis=-1)`, each result takes a few vectors, whose lanes must then be
 * added up. With the axis of c's rows inside instead, every lane has a result of its own, and only c is
 * transposed. Longer rows repay the adding up. Short ones can be unrolled, which is beaten only by the widest
 * vectors and a transpose that serves many points. */
static bool move_kept_axis_inside(const kn_thresholds *thresholds, kn_stage *stage) {
    enum { SHORTEST_ROW = 5, LONGEST_ROW = 4 * KN_VECTOR_POINTS };
    int inner = stage->rank - 1, best = KN_NONE;
    if (inner < 2 || stage->product || kn_scans(stage) || stage->stores_by_tile ||
        !stage->axes[inner].reduced || stage->axes[inner].extent < SHORTEST_ROW ||
        stage->axes[inner].extent > LONGEST_ROW || kn_point_count(stage) <= thresholds->small_points ||
        kn_is_irregular(stage))
        return false;
    bool could_unroll = stage->axes[inner].extent <= KN_MAX_UNROLL;
    int64_t least_extent = could_unroll ? KN_VECTOR_POINTS : KN_MAX_UNROLL + 1, fewest = INT64_MAX;
    int64_t least_uses =
        could_unroll ? KN_MAX(thresholds->panel_uses, KN_VECTOR_POINTS) : thresholds->panel_uses;
    for (int axis = 0; axis < inner; axis++) {
        if (stage->axes[axis].reduced) return false;
        int64_t bytes =
            stage->axes[axis].extent >= least_extent ? bytes_to_transpose(stage, axis, least_uses) : -1;
        if (bytes < 0 || bytes > fewest) continue;
        best = axis;
        fewest = bytes;
    }
    if (best == KN_NONE) return false;
    int order[KN_MAX_RANK];
    for (int i = 0; i < inner; i++) order[i] = i < best ? i : i + 1;
    order[inner] = best;
    kn_select_axes(stage, order, stage->rank);
    return true;
}

void kn_move_kept_axes_inside(kn_fusion *fusion) {
    KN_EACH(stage, fusion->stages) {
        if (move_kept_axis_inside(fusion->thresholds, *stage))
            (*stage)->rules |= kn_rule_bit(KN_RULE_KEPT_AXIS_INSIDE);
    }
}

/* Whether one step along `outer` takes every access just as far as all the steps along `inner`. */
static bool can_join(const kn_stage *stage, int outer, int inner) {
    const kn_axis *a = &stage->axes[outer], *b = &stage->axes[inner];
    if (a->reduced != b->reduced || a->side != b->side || a->halo || b->halo || a->role || b->role)
        return false;
    if (outer == stage->split_axis || inner == stage->split_axis) return false;
    KN_EACH(access, stage->accesses) {
        if (access->strides[outer] != access->strides[inner] * b->extent) return false;
        if (access->sliver_lanes && inner == stage->rank - 1) return false;
    }
    return true;
}

/* Folds `outer` into `inner`, and removes it. */
static void join(kn_stage *stage, int outer, int inner) {
    int order[KN_MAX_RANK];
    stage->axes[inner].extent *= stage->axes[outer].extent;
    for (int i = 0; i < stage->rank - 1; i++) order[i] = i < outer ? i : i + 1;
    kn_select_axes(stage, order, stage->rank - 1);
    stage->rules |= kn_rule_bit(KN_RULE_JOIN_AXES);
}

bool kn_try_joining(kn_stage *stage, int outer, int inner) {
    if (!can_join(stage, outer, inner)) return false;
    join(stage, outer, inner);
    return true;
}

/* Kept axes stay apart for now: the next stage may need to tell them apart, to share one of them. */
void kn_join_reduced_axes(kn_fusion *fusion) {
    KN_EACH(item, fusion->stages) {
        kn_stage *stage = *item;
        for (int outer = stage->rank - 2; outer >= 0; outer--) {
            if (stage->axes[outer].reduced) kn_try_joining(stage, outer, outer + 1);
        }
    }
}

/* Two of a kernel's shared axes are joined in all of its stages, or in none. */
static void try_joining_shared(kn_kernel *kernel, int outer, int inner) {
    KN_EACH(stage, kernel->stages) {
        if (!can_join(*stage, kn_shared_axis(*stage, outer), kn_shared_axis(*stage, inner))) return;
    }
    KN_EACH(stage, kernel->stages) join(*stage, kn_shared_axis(*stage, outer), kn_shared_axis(*stage, inner));
    kernel->shared &= ~(UINT64_C(1) << outer);
}

static void join_shared_axes(kn_kernel *kernel) {
    const kn_stage *first = kernel->stages.items[0];
    for (int axis = first->rank - 2; axis >= 0; axis--) {
        if (first->axes[axis].shared != KN_NONE && first->axes[axis + 1].shared != KN_NONE)
            try_joining_shared(kernel, first->axes[axis].shared, first->axes[axis + 1].shared);
    }
}

static void join_unshared_axes(kn_stage *stage) {
    for (int outer = stage->rank - 2; outer >= 0; outer--) {
        bool is_unshared = stage->axes[outer].shared == KN_NONE && stage->axes[outer + 1].shared == KN_NONE;
        if (is_unshared) kn_try_joining(stage, outer, outer + 1);
    }
}

void kn_join_kept_axes(kn_fusion *fusion) {
    KN_EACH(kernel, fusion->kernels) {
        if (!(*kernel)->segments) join_shared_axes(*kernel);
        KN_EACH(stage, (*kernel)->stages) join_unshared_axes(*stage);
    }
}
