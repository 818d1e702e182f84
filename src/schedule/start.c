/* The schedule that the rules start from, and the facts that they go by. */
#include "schedule/nest.h"

static void start_nest(kn_schedule *schedule, kn_nest *nest, kn_stage *stage) {
    enum { SPARE_LOOPS = 4 };
    kn_arena *arena = schedule->arena;
    *nest = (kn_nest){
        .schedule = schedule,
        .stage = stage,
        .loops = KN_NEW(arena, kn_loop, stage->rank + SPARE_LOOPS),
        .loop_capacity = stage->rank + SPARE_LOOPS,
        .prefetches = KN_NEW(arena, kn_prefetch, stage->accesses.count),
        .tile_wishes = KN_NEW(arena, kn_tile_wish, stage->rank),
        .points = kn_point_count(stage),
        .cost = kn_cost(stage),
        .cycles = kn_cycles(stage),
        .reduces = kn_reduces(stage),
        .is_irregular = kn_is_irregular(stage),
    };
    if (stage->rank == 0) return;
    for (int axis = 0; axis < stage->rank; axis++)
        kn_insert_loop(nest, axis, (kn_loop){KN_LOOP_SERIAL, axis, 1});
    kn_insert_loop(nest, stage->rank,
                   (kn_loop){KN_LOOP_VECTOR, stage->rank - 1, 1, .reason = "its strides are the shortest"});
}

static void take_sparse_tasks(kn_nest *nest) {
    const kn_stage *stage = nest->stage;
    const kn_segments *segments = stage->segments;
    bool has_own_totals = stage->scatters && stage->results.items[0].accumulates;
    const char *reason =
        has_own_totals ? "few, since each has its own totals for all columns" : "balanced by their entries";
    if (stage->sorted_keys) reason = "the values with one key go to one task";
    for (int axis = 0; axis < stage->rank && stage->axes[axis].role; axis++) {
        int64_t most =
            stage->axes[axis].role == KN_ROLE_ROWS ? segments->task_segments : segments->task_entries;
        kn_insert_loop(nest, axis,
                       (kn_loop){KN_LOOP_TASKS, axis, KN_MIN(most, stage->axes[axis].extent), KN_TAIL_LISTED,
                                 segments->task_count, .reason = reason});
    }
    nest->schedule->task_count = segments->task_count;
}

typedef struct operand {
    const kn_buffer *buffer;
    int64_t bytes;
} operand;

/* Each buffer counts once, by its largest access. */
static void measure_operands(kn_schedule *schedule) {
    size_t access_count = 0, count = 0;
    KN_EACH(nest, schedule->nests) access_count += nest->stage->accesses.count;
    operand seen[access_count + 1];
    KN_EACH(nest, schedule->nests) {
        KN_EACH(access, nest->stage->accesses) {
            if (!access->buffer || kn_is_in_scratch(access)) continue;
            seen[count] = (operand){access->buffer, 0};
            operand *known = seen;
            while (known->buffer != access->buffer) known++;
            if (known == &seen[count]) count++;
            int64_t more = kn_footprint(nest->stage, access) - known->bytes;
            if (more <= 0) continue;
            known->bytes += more;
            schedule->operand_bytes += (double)more;
            if (access->stores) schedule->written_bytes += (double)more;
        }
    }
}

static const char *reason_for_parts(const kn_stage *stage) {
    if (stage->scatters) return "each part has totals of its own";
    if (kn_scans(stage)) return "each part goes on from the total of those before it";
    return kn_reduces(stage) ? "too few kept points for the threads, so a reduced axis is cut into parts"
                             : "the tasks of a sort";
}

kn_schedule *kn_start_schedule(const kn_plan_request *request, const kn_kernel *kernel) {
    const double cycles_per_row = 10; /* of a sparse matrix */
    size_t count = kernel->stages.count;
    kn_schedule *schedule = KN_NEW(request->fleeting, kn_schedule, 1);
    *schedule = (kn_schedule){request->machine,
                              request->tuning,
                              &request->tuning->thresholds,
                              request->fleeting,
                              kernel,
                              .nests = {KN_NEW(request->fleeting, kn_nest, count), count, count},
                              .task_count = 1,
                              .is_flexible = request->is_flexible};
    for (size_t i = 0; i < count; i++) {
        kn_nest *nest = &schedule->nests.items[i];
        start_nest(schedule, nest, kernel->stages.items[i]);
        schedule->cycles += nest->cycles;
        if (!kernel->segments) continue;
        take_sparse_tasks(nest);
        if (kn_is_ragged(nest->stage)) schedule->cycles += (double)kernel->segments->count * cycles_per_row;
    }
    KN_EACH(nest, schedule->nests) {
        const kn_stage *stage = nest->stage;
        if (stage->split_axis != KN_NONE)
            kn_cut_into_tasks(nest, stage->split_axis, *stage->parts, reason_for_parts(stage));
    }
    measure_operands(schedule);
    return schedule;
}
