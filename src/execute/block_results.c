/* What becomes of a block's terms: stores, accumulations and reductions.
 *
 * A reduction keeps totals for the block's kept points. How a block joins them depends on its axes:
 *
 *   inner axis  outer axis        routine  runs
 *   reduced     kept              along    each line
 *   reduced     reduced           along    the whole block
 *   kept        reduced           across   all the lines
 *   kept        kept              across   the whole block, seen as one line
 *
 * Where a sparse matrix's entries are reduced, each row's entries are a run instead. */
#include "execute/block.h"

#include <math.h>

/* The kept points that have totals, and how many slots lie from one line of totals to the next. */
typedef struct kept_block {
    kn_block block;
    int64_t line_slots;
} kept_block;

static kept_block kept_points(const kn_evaluation *e) {
    const kn_ready_stage *stage = e->stage;
    int none = stage->form->rank;
    int inner = kn_reduces_axis(stage->form, stage->inner) ? none : stage->inner;
    int outer = kn_reduces_axis(stage->form, stage->outer) ? none : stage->outer;
    int64_t width = e->count[inner], slots = width;
    if (kn_folds_rows(stage)) {
        outer = KN_RAGGED_ROWS;
        if (inner != none) slots = kn_totals_width(width);
    }
    kn_block block = {outer, inner, .folded_count = outer == stage->outer ? stage->folded_count : 0};
    block.size = (kn_block_size){kn_line_count(e, &block), width};
    return (kept_block){block, slots};
}

static kerna_dtype part_dtype(const kn_accumulator *a, int part) {
    return part == 1 && a->position_dtype ? a->position_dtype : a->total_dtype;
}

static bool is_compensated(const kn_accumulator *a) {
    return a->reduction == KN_REDUCE_SUM && a->block_dtype == KERNA_FLOAT64;
}

void kn_start_totals(kn_evaluation *e) {
    kept_block kept = kept_points(e);
    kn_block_size slots = {1, kn_totals_width(kept.block.size.height * kept.line_slots)};
    for (int i = 0; i < e->stage->form->result_count; i++) {
        if (!kn_has_totals(&e->stage->form->results[i])) continue;
        const kn_ready_result *ready = &e->stage->results[i];
        const kn_accumulator *a = &ready->accumulator;
        uint64_t identity = kn_identity_bits(a->reduction, a->total_dtype);
        kn_pack_grid(ready->totals[0], &(kn_grid){(char *)&identity, .dtype = a->total_dtype}, slots);
        if (kn_companion_dtype(a) || is_compensated(a) || e->stage->form->results[i].scans)
            memset(ready->totals[1], 0, (size_t)slots.width * sizeof(int64_t));
    }
}

/* The runs of a block, whose bounds are in KN_SPARE_PLACES. */
typedef struct run_list {
    int64_t count;
    int64_t first_slot;         /* of the first run's totals */
    kn_across_parameters lines; /* for a reduction across lines */
    bool is_along;
    bool has_whole_vectors; /* so no routine reads past the block's last value */
} run_list;

/* An entry takes up `length` of a run. */
static void list_rows(const kn_evaluation *e, int64_t length, run_list *runs) {
    const int64_t *starts = (const int64_t *)kn_spare(e, KN_SPARE_ROW_STARTS);
    int64_t *bounds = (int64_t *)kn_spare(e, KN_SPARE_PLACES), first = e->first[KN_RAGGED_ENTRIES];
    kn_row_range rows = kn_rows_in_block(e);
    for (int64_t i = 1; i < rows.count; i++) bounds[i] = (starts[rows.first + i] - first) * length;
    bounds[0] = 0;
    bounds[rows.count] = e->count[KN_RAGGED_ENTRIES] * length;
    runs->count = rows.count;
    runs->first_slot = rows.first * runs->lines.totals_width;
}

static run_list list_runs(const kn_evaluation *e) {
    const kn_ready_stage *stage = e->stage;
    kn_block_size size = e->block.size;
    run_list runs = {1, .lines = {size.width, kept_points(e).line_slots},
                     .is_along = kn_reduces_axis(stage->form, stage->inner),
                     .has_whole_vectors = size.width % KN_MOST_REDUCER_LANES == 0};
    if (kn_folds_rows(stage)) {
        bool entries_are_lines = stage->outer == KN_RAGGED_ENTRIES;
        list_rows(e, runs.is_along && entries_are_lines ? size.width : 1, &runs);
        runs.has_whole_vectors &= entries_are_lines;
        return runs;
    }
    int64_t length = runs.is_along ? kn_block_points(size) : size.height;
    if (!kn_reduces_axis(stage->form, stage->outer) && runs.is_along) {
        runs.count = size.height;
        length = size.width;
    } else if (!kn_reduces_axis(stage->form, stage->outer)) {
        runs.lines.width = kn_block_points(size);
        length = 1;
    }
    kn_count_up(kn_spare(e, KN_SPARE_PLACES), KERNA_INT64, (kn_block_size){1, runs.count + 1}, 0, 0, length);
    return runs;
}

/* The values with no gaps, in the spare register `spare` unless they lie so already. */
static char *dense_values(const kn_evaluation *e, const kn_grid *values, bool is_read_past_end, int spare) {
    bool is_usable =
        kn_is_dense_grid(values, e->block.size) && (!is_read_past_end || kn_is_padded(e, values->data));
    return is_usable ? values->data : kn_pack_grid(kn_spare(e, spare), values, e->block.size).data;
}

/* A product that merges no parts has exponents of 0. */
static char *dense_companions(kn_evaluation *e, const kn_result *result, const kn_ready_result *ready,
                              bool is_read_past_end) {
    static const uint64_t zero = 0;
    kn_grid own = {(char *)&zero, .dtype = ready->accumulator.block_dtype};
    const kn_grid *companions = &own;
    if (result->position != KN_NONE)
        companions = kn_cast_grid(e, &ready->routines[KN_RESULT_COMPANION_CAST],
                                  &e->stage->terms[result->position].grid, e->block.size, &own);
    return dense_values(e, companions, is_read_past_end, KN_SPARE_OPERANDS + 1);
}

static void reduce(kn_evaluation *e, const kn_result *result, const kn_ready_result *ready) {
    const kn_accumulator *a = &ready->accumulator;
    run_list runs = list_runs(e);
    char *buffers[KN_REDUCER_BUFFER_COUNT] = {[KN_REDUCER_PLACES] = kn_spare(e, KN_SPARE_PLACES)};
    if (kn_companion_dtype(a))
        buffers[KN_REDUCER_COMPANIONS] = dense_companions(e, result, ready, !runs.has_whole_vectors);
    buffers[KN_REDUCER_VALUES] =
        dense_values(e, &e->stage->terms[result->term].grid, !runs.has_whole_vectors, KN_SPARE_OPERANDS);
    for (int part = 0; part < 2; part++)
        buffers[KN_REDUCER_TOTALS + part] =
            ready->totals[part] + runs.first_slot * kn_size(part_dtype(a, part));
    kn_kernel_entry entry = ready->routines[runs.is_along ? KN_RESULT_ALONG : KN_RESULT_ACROSS].entry;
    entry(&runs.lines.width, buffers, NULL, 0, runs.count, e->step->functions);
}

/* A sum's rounding errors lie just as its totals do, so the same offsets serve both. */
static void accumulate(kn_evaluation *e, const kn_result *result, const kn_ready_result *ready) {
    char *buffers[KN_REDUCER_BUFFER_COUNT] = {
        [KN_REDUCER_VALUES] = dense_values(e, &e->stage->terms[result->term].grid, false, KN_SPARE_OPERANDS),
        [KN_REDUCER_TOTALS] = kn_access_grid(e, result->access, &e->block).data};
    if (result->best_access != KN_NONE)
        buffers[KN_REDUCER_SECOND_TOTALS] = kn_access_grid(e, result->best_access, &e->block).data;
    buffers[KN_REDUCER_PLACES] = (char *)kn_point_offsets(e, result->access, result->indices);
    ready->routines[KN_RESULT_ACCUMULATE].entry(NULL, buffers, NULL, 0, kn_block_points(e->block.size),
                                                e->step->functions);
}

static void store(kn_evaluation *e, const kn_result *result, const kn_ready_result *ready,
                  const kn_block *block, const kn_grid *values) {
    kn_grid cast;
    values = kn_cast_grid(e, &ready->routines[KN_RESULT_CAST], values, block->size, &cast);
    kn_store_block(e, result->access, result->indices, block, values);
}

static void scan(kn_evaluation *e, const kn_result *result, const kn_ready_result *ready) {
    kn_grid running = kn_scan_block(e, result, ready);
    store(e, result, ready, &e->block, &running);
}

void kn_deliver_results(kn_evaluation *e) {
    const kn_ready_stage *stage = e->stage;
    for (int i = 0; i < stage->form->result_count; i++) {
        const kn_result *result = &stage->form->results[i];
        if (result->reduces)
            reduce(e, result, &stage->results[i]);
        else if (result->scans)
            scan(e, result, &stage->results[i]);
        else if (result->accumulates && result->keeps_dtype)
            kn_combine_block(e, result);
        else if (result->accumulates)
            accumulate(e, result, &stage->results[i]);
        else
            store(e, result, &stage->results[i], &e->block, &stage->terms[result->term].grid);
    }
}

/* Gives compensated sums their lost bits. An infinite sum has a NaN in their place. */
static void settle(const kn_ready_result *ready, int64_t slots) {
    double *sums = (double *)ready->totals[0];
    const double *errors = (const double *)ready->totals[1];
    for (int64_t i = 0; i < slots; i++) sums[i] += isfinite(errors[i]) ? errors[i] : 0;
}

static void finish_result(kn_evaluation *e, const kn_result *result, const kn_ready_result *ready,
                          kept_block kept) {
    const kn_accumulator *a = &ready->accumulator;
    kn_block_size size = kept.block.size;
    if (is_compensated(a)) settle(ready, size.height * kept.line_slots);
    kn_grid parts[2], scaled;
    for (int part = 0; part < 2; part++) {
        parts[part] = kn_dense_grid(ready->totals[part], part_dtype(a, part), size);
        if (size.height > 1) parts[part].line_stride = kept.line_slots * kn_size(parts[part].dtype);
    }
    const kn_grid *outcome = &parts[a->position_dtype ? 1 : 0];
    if (result->best_access != KN_NONE) { /* a part of a split reduction hands on its whole state */
        kn_store_block(e, result->best_access, NULL, &kept.block, &parts[0]);
        outcome = &parts[1];
    } else if (a->has_exponent) {
        kn_destination to = {kn_spare(e, KN_SPARE_SCALED), .result = &scaled};
        kn_call_map(e, &ready->routines[KN_RESULT_SCALE], (const kn_grid *[]){&parts[0], &parts[1]}, 2, size,
                    &to);
        outcome = &scaled;
    }
    store(e, result, ready, &kept.block, outcome);
}

void kn_finish_totals(kn_evaluation *e) {
    const kn_ready_stage *stage = e->stage;
    kept_block kept = kept_points(e);
    for (int i = 0; i < stage->form->result_count; i++) {
        if (stage->form->results[i].reduces)
            finish_result(e, &stage->form->results[i], &stage->results[i], kept);
    }
}
