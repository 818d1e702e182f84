/* A *run* is one pass through a stage's body. A loop polls if it may take many runs, and each of its steps
 * takes few. In `sum(x, axis=1)` that is the loop over blocks, and not the short loop within a block. */
#include "kernel/polls.h"

/* Loops that run the stage's body no more often than this need no poll, which would slow them. */
enum { FEW_RUNS = 256, MANY_RUNS = FEW_RUNS + 1 };

/* MANY_RUNS if that is not known until the call. */
static int64_t most_steps(const kn_stage_form *stage, int at) {
    const kn_loop_form *loops = stage->loops, *loop = &loops[at];
    if (loop->kind == KN_LOOP_STREAMS) return loop->streams;
    for (int outer = at - 1; outer >= 0; outer--) {
        if (loops[outer].axis == loop->axis) return (loops[outer].size - 1) / loop->size + 1;
    }
    const kn_axis_form *axis = &stage->axes[loop->axis];
    bool is_fixed = axis->tile == KN_NONE && !axis->extent.is_parameter;
    return is_fixed ? (axis->extent.value - 1) / loop->size + 1 : MANY_RUNS;
}

/* How often the loops from `first` on run the body, up to MANY_RUNS. */
static int64_t most_runs(const kn_stage_form *stage, int first) {
    int64_t runs = 1;
    for (int at = kn_body_shape_of(stage).first_loop - 1; at >= first; at--)
        runs = KN_MIN(runs * most_steps(stage, at), MANY_RUNS);
    return runs;
}

int64_t kn_runs_per_poll(const kn_stage_form *stage, int loop) {
    if (most_runs(stage, loop) <= FEW_RUNS) return 0;
    int64_t runs_inside = most_runs(stage, loop + 1);
    if (runs_inside <= FEW_RUNS) return runs_inside;
    /* A loop inside polls. If it may be empty, that poll may never be reached. */
    return stage->may_be_empty ? 1 : 0;
}

void kn_write_poll(kn_writer *w, int64_t runs) {
    if (runs) kn_effect(w, (kn_node){KN_NODE_POLL, .lanes = 1, .number = runs});
}
