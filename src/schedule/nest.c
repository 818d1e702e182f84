#include "schedule/nest.h"

const kn_loop *kn_task_loop(const kn_nest *nest, int axis) {
    for (int at = 0; at < nest->first_stepping; at++) {
        if (nest->loops[at].axis == axis) return &nest->loops[at];
    }
    return NULL;
}

int64_t kn_last_tile(const kn_nest *nest, const kn_loop *tasks) {
    return nest->stage->axes[tasks->axis].extent - (tasks->count - 1) * tasks->size;
}

int64_t kn_shortest_tile(const kn_nest *nest, int axis) {
    const kn_loop *tasks = kn_task_loop(nest, axis);
    if (!tasks) return nest->stage->axes[axis].extent;
    return tasks->tail == KN_TAIL_LISTED
               ? 0
               : KN_MIN(tasks->size + nest->stage->axes[axis].halo, kn_last_tile(nest, tasks));
}

int64_t kn_longest_tile(const kn_nest *nest, int axis) {
    const kn_loop *tasks = kn_task_loop(nest, axis);
    if (!tasks) return nest->stage->axes[axis].extent;
    return tasks->tail == KN_TAIL_LISTED
               ? tasks->size
               : KN_MAX(tasks->size + nest->stage->axes[axis].halo, kn_last_tile(nest, tasks));
}

int64_t kn_tile_stride(const kn_nest *nest, const kn_access *access, const kn_loop *tasks) {
    if (kn_is_in_scratch(access)) return 0;
    int64_t stride = access->strides[tasks->axis];
    if (tasks->tail == KN_TAIL_LISTED) return stride;
    return stride * tasks->size + (tasks->axis == nest->stage->split_axis ? access->part_stride : 0);
}

/* Operands that come from memory may be read in streams, whose order follows from what is unrolled. */
bool kn_may_leave_open(const kn_nest *nest) {
    return nest->points < nest->schedule->thresholds->own_code_points &&
           !kn_reads_from_memory(nest->schedule);
}

bool kn_crosses_short_rows(const kn_nest *nest) {
    int inner = nest->stage->rank - 1;
    return inner > 0 && kn_vector_axis(nest) != inner && !kn_last_unrolled(nest) &&
           nest->stage->axes[inner].extent <= KN_MAX_UNROLL;
}

void kn_note_loosened(kn_nest *nest, int axis) {
    kn_add_extent(&nest->schedule->loosened, nest->stage->axes[axis].extent);
}

bool kn_is_worth_fixing(const kn_nest *nest, int axis) {
    return axis > 0 && nest->stage->axes[axis].extent <= KN_MAX_UNROLL && !kn_task_loop(nest, axis) &&
           nest->points >= nest->schedule->thresholds->short_axis_points;
}

void kn_cut_into_tasks(kn_nest *nest, int axis, kn_cut cut, const char *reason) {
    /* Tasks follow each other in the order of this nest's axes, which is that of its memory. */
    int at = 0, shared = nest->stage->axes[axis].shared;
    while (at < nest->first_stepping && nest->loops[at].axis < axis) at++;
    KN_EACH(each, nest->schedule->nests) {
        kn_insert_loop(each, at,
                       (kn_loop){KN_LOOP_TASKS, kn_shared_axis(each->stage, shared), cut.extent, KN_TAIL_REST,
                                 cut.count, .reason = reason});
    }
    nest->schedule->task_count *= cut.count;
}

int kn_outer_loop(const kn_nest *nest, int axis) {
    for (int at = nest->first_stepping; at < nest->first_body; at++) {
        if (nest->loops[at].axis == axis) return at;
    }
    return KN_NONE;
}

/* The innermost stepping loop over an axis that has one. */
static int inner_loop(const kn_nest *nest, int axis) {
    int at = nest->first_body - 1;
    while (nest->loops[at].axis != axis) at--;
    return at;
}

int kn_first_reduced_loop(const kn_nest *nest) {
    int at = nest->first_stepping;
    while (at < nest->first_body && !kn_is_reduced_loop(nest, at)) at++;
    return at;
}

/* Keeps the positions right when a loop of a kind comes (1) or goes (-1). Stagings from `moved` on shift. */
static void shift_positions(kn_nest *nest, kn_loop_kind kind, int moved, int change) {
    nest->loop_count += change;
    if (kind == KN_LOOP_TASKS) nest->first_stepping += change;
    if (kind < KN_LOOP_UNROLLED) nest->first_body += change;
    KN_EACH(staging, nest->stagings) {
        if (staging->kind == KN_STAGING_TILE)
            staging->loop = nest->first_stepping;
        else if (staging->loop >= moved && kind < KN_LOOP_UNROLLED)
            staging->loop += change;
    }
}

void kn_insert_loop(kn_nest *nest, int at, kn_loop loop) {
    if (nest->loop_count == nest->loop_capacity) {
        size_t capacity = (size_t)nest->loop_capacity;
        nest->loops =
            kn_arena_reserve(nest->schedule->arena, nest->loops, &capacity, capacity + 1, sizeof loop);
        nest->loop_capacity = (int)capacity;
    }
    for (int i = nest->loop_count; i > at; i--) nest->loops[i] = nest->loops[i - 1];
    nest->loops[at] = loop;
    shift_positions(nest, loop.kind, at, 1);
}

void kn_remove_loop(kn_nest *nest, int at) {
    kn_loop_kind kind = nest->loops[at].kind;
    for (int i = at; i < nest->loop_count - 1; i++) nest->loops[i] = nest->loops[i + 1];
    shift_positions(nest, kind, at + 1, -1);
}

void kn_move_loop(kn_nest *nest, int from, int to) {
    kn_loop loop = nest->loops[from];
    for (int i = from; i < to; i++) nest->loops[i] = nest->loops[i + 1];
    for (int i = from; i > to; i--) nest->loops[i] = nest->loops[i - 1];
    nest->loops[to] = loop;
}

bool kn_is_packed(const kn_nest *nest) {
    const kn_loop *last = kn_last_unrolled(nest);
    return last && last->kind == KN_LOOP_PACKED;
}

bool kn_is_unrolled(const kn_nest *nest, int axis) {
    for (int at = nest->first_body; at < nest->loop_count - 1; at++) {
        if (nest->loops[at].axis == axis) return true;
    }
    return false;
}

int kn_copy_count(const kn_nest *nest) {
    int copies = 1;
    for (int at = nest->first_body; at < nest->loop_count - 1; at++) copies *= (int)nest->loops[at].size;
    return copies;
}

void kn_set_vector_axis(kn_nest *nest, int axis, const char *reason) {
    nest->loops[nest->loop_count - 1] = (kn_loop){KN_LOOP_VECTOR, axis, 1, .reason = reason};
}

void kn_set_lanes(kn_nest *nest, int lanes, int narrow_lanes) {
    kn_loop *stepping = &nest->loops[inner_loop(nest, kn_vector_axis(nest))];
    nest->loops[nest->loop_count - 1].size = stepping->size = lanes;
    stepping->narrow_lanes = narrow_lanes;
}

void kn_unroll(kn_nest *nest, int axis, int copies, const char *reason) {
    int stepping = inner_loop(nest, axis);
    nest->loops[stepping].size = copies;
    if (copies == nest->stage->axes[axis].extent) kn_remove_loop(nest, stepping);
    kn_insert_loop(nest, nest->first_body, (kn_loop){KN_LOOP_UNROLLED, axis, copies, .reason = reason});
    nest->tile_wishes[axis].least = KN_MAX(nest->tile_wishes[axis].least, KN_MAX_UNROLL);
}

kn_staging *kn_add_staging(kn_nest *nest, kn_staging staging) {
    KN_PUSH(nest->schedule->arena, nest->stagings, staging);
    return &nest->stagings.items[nest->stagings.count - 1];
}

kn_staging *kn_find_staging(const kn_nest *nest, kn_staging_kind kind) {
    KN_EACH(staging, nest->stagings) {
        if (staging->kind == kind) return staging;
    }
    return NULL;
}
