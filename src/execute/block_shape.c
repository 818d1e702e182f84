/* Chooses the axes of a stage's blocks, and how much of each a block takes. The choice follows from the
 * step alone, and not from the task, so a sum has the same bits however the threads share the tasks. */
#include "execute/block.h"

#include "support/integers.h"

#include <stdlib.h>

enum {
    LEAST_WIDTH = 8,      /* a shorter axis runs across the lines, and a longer one along them */
    ENOUGH_POINTS = 256,  /* to pay for a block's calls */
    CROSSING_HEIGHT = 16, /* lines that use up the cache lines of an operand that lies across them */
};

typedef struct shaper {
    kn_ready_stage *stage;
    int rank;
    int64_t extents[KN_BLOCK_AXES]; /* the most that any tile has, up to a block's points */
} shaper;

static int64_t most_extent(const kn_evaluated_step *step, const kn_axis_form *axis) {
    if (axis->tile == KN_NONE) return kn_number_for(step, axis->extent);
    if (step->form->task_table != KN_NONE) return KN_BLOCK_POINTS; /* each task has its own */
    const kn_tile_form *tile = &step->form->tiles[axis->tile];
    return KN_MAX(kn_number_for(step, tile->extent), kn_number_for(step, tile->last_extent)) + axis->halo;
}

/* The last axis from `first` on with at least `enough` points, or else the longest; never `taken`. The
 * planner has put the axes with the shortest strides last. Gives the axis of extent 1 if there is no other.
 */
static int long_axis(const shaper *s, int first, int64_t enough, int taken) {
    int best = s->rank;
    for (int axis = s->rank - 1; axis >= first; axis--) {
        if (axis == taken) continue;
        if (s->extents[axis] >= enough) return axis;
        if (s->extents[axis] > s->extents[best]) best = axis;
    }
    return best;
}

/* An axis along which some operand's elements lie closer than they do along the lines, or KN_NONE. */
static int crossing_axis(const shaper *s) {
    const kn_ready_stage *stage = s->stage;
    for (int i = 0; i < stage->form->access_count; i++) {
        const int64_t *strides = stage->accesses[i].strides;
        int closest = stage->inner;
        for (int axis = 0; stage->accesses[i].memory && axis < s->rank; axis++) {
            if (strides[axis] && s->extents[axis] > 1 && llabs(strides[axis]) < llabs(strides[closest]))
                closest = axis;
        }
        if (closest != stage->inner) return closest;
    }
    return KN_NONE;
}

/* These three set the axes, and return the width. */

/* The values of a scatter that meet must do so in order, so a block takes only the last two axes. */
static int64_t shape_in_order(const shaper *s) {
    kn_ready_stage *stage = s->stage;
    stage->inner = s->rank - 1;
    bool has_whole_lines = s->extents[stage->inner] < KN_BLOCK_POINTS;
    stage->outer = s->rank > 1 && has_whole_lines ? s->rank - 2 : s->rank;
    return s->extents[stage->inner];
}

static int64_t shape_dense(const shaper *s) {
    kn_ready_stage *stage = s->stage;
    stage->inner = long_axis(s, 0, LEAST_WIDTH, KN_NONE);
    int64_t width = s->extents[stage->inner];
    stage->outer = crossing_axis(s);
    if (stage->outer == KN_NONE) {
        stage->outer = long_axis(s, 0, KN_MAX(ENOUGH_POINTS / width, 2), stage->inner);
        return width;
    }
    int64_t most = KN_BLOCK_POINTS / KN_MIN(s->extents[stage->outer], CROSSING_HEIGHT);
    return KN_MIN(width, most / KN_MAX_LANES * KN_MAX_LANES);
}

/* Each entry is a line if it has enough of a dense operand. Otherwise the entries make one line. */
static int64_t shape_ragged(const shaper *s) {
    kn_ready_stage *stage = s->stage;
    int dense = long_axis(s, KN_RAGGED_ENTRIES + 1, LEAST_WIDTH, KN_NONE);
    bool has_lines = s->extents[dense] >= LEAST_WIDTH;
    stage->inner = has_lines ? dense : KN_RAGGED_ENTRIES;
    stage->outer = has_lines ? KN_RAGGED_ENTRIES : s->rank;
    int64_t width = s->extents[stage->inner];
    bool has_lines_of_totals = kn_folds_rows(stage) && !kn_reduces_axis(stage->form, stage->inner);
    stage->limits[KN_RAGGED_ROWS] = KN_BLOCK_POINTS / (has_lines_of_totals ? kn_totals_width(width) : 1);
    return width;
}

/* Fills a block that is too small with more axes, the last first. */
static void fold_axes(const shaper *s, int64_t points) {
    kn_ready_stage *stage = s->stage;
    bool reduces_lines = kn_reduces_axis(stage->form, stage->outer);
    for (int axis = s->rank - 1; axis >= 0 && 2 * points <= KN_BLOCK_POINTS; axis--) {
        bool is_free = axis != stage->inner && axis != stage->outer && s->extents[axis] > 1;
        if (!is_free || kn_reduces_axis(stage->form, axis) != reduces_lines) continue;
        stage->folded[stage->folded_count++] = (uint8_t)axis;
        stage->limits[axis] = KN_MIN(s->extents[axis], KN_BLOCK_POINTS / points);
        points *= stage->limits[axis];
    }
}

/* The lanes of the slivers that it reads or writes along its last axis, or 0. */
static int64_t sliver_lanes_of(const kn_ready_stage *stage) {
    for (int i = 0; i < stage->form->access_count; i++) {
        if (stage->accesses[i].sliver_lanes) return stage->accesses[i].sliver_lanes;
    }
    return 0;
}

void kn_shape_blocks(const kn_evaluated_step *step, kn_ready_stage *stage) {
    const kn_stage_form *form = stage->form;
    shaper s = {stage, form->rank};
    s.extents[form->rank] = 1;
    for (int axis = 0; axis < form->rank; axis++) {
        int64_t most = most_extent(step, &form->axes[axis]);
        s.extents[axis] = KN_MIN(KN_MAX(most, 1), KN_BLOCK_POINTS);
        stage->limits[axis] = 1;
        if (!form->axes[axis].reduced) stage->order[stage->kept_count++] = (uint8_t)axis;
    }
    for (int axis = 0, next = stage->kept_count; axis < form->rank; axis++) {
        if (form->axes[axis].reduced) stage->order[next++] = (uint8_t)axis;
    }
    int64_t sliver_lanes = sliver_lanes_of(stage);
    if (sliver_lanes) s.extents[form->rank - 1] = sliver_lanes;
    bool scatters = form->rank > 0 && form->accesses[form->results[0].access].index_count;
    int64_t width = stage->is_ragged ? shape_ragged(&s) : scatters ? shape_in_order(&s) : shape_dense(&s);
    stage->limits[stage->inner] = width;
    stage->limits[stage->outer] = KN_BLOCK_POINTS / width;
    int64_t points = width * s.extents[stage->outer];
    if (points < ENOUGH_POINTS && !stage->is_ragged && !scatters) fold_axes(&s, points);
    if (sliver_lanes)
        stage->limits[form->rank - 1] =
            kn_power_of_two_below(KN_MIN(stage->limits[form->rank - 1], sliver_lanes));
}
