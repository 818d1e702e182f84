/* The loops over tasks, stages and blocks. */
#include "execute/block.h"

#include "runtime/interrupt.h"
#include "runtime/pattern.h"

enum { BLOCKS_PER_POLL = 64 };

typedef struct tile {
    int64_t index[KN_MAX_RANK], extent[KN_MAX_RANK];
} tile;

static void locate_tile(const kn_evaluated_step *step, int64_t task, tile *found) {
    for (int i = step->form->tile_count - 1; i >= 0; i--) {
        const kn_tile_form *cut = &step->form->tiles[i];
        int64_t count = kn_number_for(step, cut->count);
        found->index[i] = task % count;
        found->extent[i] = kn_number_for(step, found->index[i] == count - 1 ? cut->last_extent : cut->extent);
        task /= count;
    }
}

/* The table has each task's first row and first entry, and then where the last task ends. */
static void look_up_tile(const kn_evaluated_step *step, int64_t task, tile *found) {
    const char *table = step->buffers[step->form->task_table];
    for (int i = KN_TILE_ROWS; i <= KN_TILE_ENTRIES; i++) {
        found->index[i] = kn_index_at(table, true, 2 * task + i);
        found->extent[i] = kn_index_at(table, true, 2 * (task + 1) + i) - found->index[i];
    }
    found->index[KN_TILE_TASK] = task;
}

/* Entries are counted from the tile's first. */
static void read_row_starts(kn_evaluation *e) {
    const kn_ready_access *access = &e->stage->accesses[e->stage->form->pointers];
    const char *pointers = access->memory + access->tile_offset;
    bool is_wide = kn_size(access->dtype) == sizeof(int64_t);
    int64_t origin = kn_index_at(pointers, is_wide, 0), *starts = (int64_t *)kn_spare(e, KN_SPARE_ROW_STARTS);
    int64_t first = e->first[KN_RAGGED_ROWS], count = e->count[KN_RAGGED_ROWS];
    for (int64_t i = 0; i <= count; i++) starts[i] = kn_index_at(pointers, is_wide, first + i) - origin;
}

static void run_block(kn_evaluation *e) {
    e->block.size = (kn_block_size){kn_line_count(e, &e->block), e->count[e->block.inner]};
    e->rows.data = NULL;
    kn_compute_terms(e);
    kn_deliver_results(e);
}

static void run_loops(kn_evaluation *e, int depth);

static void run_loop(kn_evaluation *e, int depth) {
    const kn_ready_stage *stage = e->stage;
    if (depth == stage->form->rank) {
        run_block(e);
        return;
    }
    int axis = stage->order[depth];
    int64_t low = 0, high = e->extents[axis];
    if (stage->is_ragged && axis == KN_RAGGED_ENTRIES) {
        const int64_t *starts = (const int64_t *)kn_spare(e, KN_SPARE_ROW_STARTS);
        low = starts[0];
        high = starts[e->count[KN_RAGGED_ROWS]];
    }
    for (int64_t first = low; first < high && !e->is_stopped; first += stage->limits[axis]) {
        e->first[axis] = first;
        e->count[axis] = KN_MIN(stage->limits[axis], high - first);
        if (stage->is_ragged && axis == KN_RAGGED_ROWS) read_row_starts(e);
        run_loops(e, depth + 1);
        if (++e->blocks_run % BLOCKS_PER_POLL == 0) e->is_stopped = kn_should_stop();
    }
    e->first[axis] = 0;
}

/* The loops from `depth` on. The recursion is as deep as the stage's rank. */
static void run_loops(kn_evaluation *e, int depth) {
    bool holds_totals = e->stage->reduces && depth == e->stage->kept_count;
    if (holds_totals) kn_start_totals(e);
    run_loop(e, depth);
    if (holds_totals) kn_finish_totals(e);
}

static void run_stage(kn_evaluation *e, const kn_ready_stage *stage, const tile *tile) {
    const kn_evaluated_step *step = e->step;
    const kn_stage_form *form = stage->form;
    for (int i = 0; i < form->rank; i++) {
        const kn_axis_form *axis = &form->axes[i];
        e->extents[i] =
            axis->tile == KN_NONE ? kn_number_for(step, axis->extent) : tile->extent[axis->tile] + axis->halo;
    }
    for (int i = 0; i < form->access_count; i++) {
        int64_t offset = stage->accesses[i].start;
        for (int k = 0; k < step->form->tile_count; k++)
            offset += tile->index[k] * kn_number_for(step, form->accesses[i].tile_strides[k]);
        stage->accesses[i].tile_offset = offset;
    }
    e->stage = stage;
    e->count[form->rank] = 1;
    e->block = (kn_block){stage->outer, stage->inner, .folded_count = stage->folded_count};
    run_loops(e, 0);
}

int32_t kn_evaluate_tasks(const kn_evaluated_step *step, int64_t begin, int64_t end) {
    kn_evaluation e = {step};
    tile tile = {0};
    kn_prepare_stages(&e);
    for (int64_t task = begin; task < end && !e.is_stopped; task++) {
        if (step->form->task_table == KN_NONE)
            locate_tile(step, task, &tile);
        else
            look_up_tile(step, task, &tile);
        for (int i = 0; i < step->form->stage_count && !e.is_stopped; i++) run_stage(&e, &e.stages[i], &tile);
    }
    return e.fault;
}
