/* Writes a scatter in one of three ways. None lets two tasks touch one element, and each takes the values
 * that meet in their own order, so the bits do not depend on the threads.
 *
 * - With totals for each task (numpy/scatters.c), each task takes a part of the values.
 * - *Sorted*: the values are sorted by their keys (runtime/sort.h), and each task takes those of some keys. A
 * sum of floats carries its rounding errors from one value to the next that has the same key.
 * - *Direct*: one task takes all the keys in turn. That suits few of them, and single values that need no
 *   rounding errors, which are faster to store than to sort. */
#include "fuse/measure.h"
#include "fuse/statements.h"
#include "runtime/functions.h"
#include "runtime/sort.h"
#include "support/integers.h"

static const kn_tensor *values_of(const kn_tensor *scatter) {
    return scatter->args[1];
}

static bool adds_floats(const kn_tensor *scatter) {
    return scatter->accumulates && scatter->reduction == KN_REDUCE_SUM && kn_is_float(scatter->dtype);
}

static kn_result *add_result(kn_stage_writer *w, const kn_tensor *scatter, kn_location target,
                             kn_index_map places, kn_index_map at) {
    int indices[KN_MAX_INDICES] = {0};
    kn_access store = kn_access_to(w, scatter->dtype, target, places, indices);
    kn_add_store(w->fusion, w->stage, kn_term_of(w, values_of(scatter), at, 0), store);
    kn_result *result = w->stage->results.items;
    memcpy(result->indices, indices, sizeof indices);
    result->accumulates = scatter->accumulates;
    result->reduction = scatter->reduction;
    result->keeps_dtype = scatter->accumulates && !scatter->segments && !kn_has_private_totals(scatter);
    w->stage->scatters = true;
    return result;
}

static void cut_into_parts(kn_stage_writer *w, int axis, kn_cut parts) {
    if (parts.count == 1) return;
    w->stage->split_axis = axis;
    w->stage->parts = KN_COPY(w->fusion->arena, &parts, 1);
}

/* Tiles may cut the rows, since no two points of a row meet. */
static void write_unsorted(kn_stage_writer *w, const kn_tensor *scatter, kn_location target) {
    enum { TASKS_AXIS = 1 };
    kn_index_map at = kn_begin_over(w, values_of(scatter), NULL, 0, scatter->segments);
    kn_result *result = add_result(w, scatter, target, kn_through_map_of(w, scatter, at), at);
    kn_stage *stage = w->stage;
    kn_access store = stage->accesses.items[result->access];
    int longest = KN_NONE;
    for (int axis = 0; !scatter->segments && axis < stage->rank; axis++) {
        stage->axes[axis].is_whole = store.strides[axis] == 0;
        if (stage->axes[axis].is_whole &&
            (longest == KN_NONE || stage->axes[axis].extent > stage->axes[longest].extent))
            longest = axis;
    }
    if (longest != KN_NONE && kn_has_private_totals(scatter)) {
        int64_t extent = stage->axes[longest].extent;
        cut_into_parts(w, longest,
                       kn_cut_axis(extent, kn_ceiling_divide(extent, scatter->shape[TASKS_AXIS]), 1));
    }
    if (result->accumulates && !result->keeps_dtype &&
        kn_keeps_rounding_errors(scatter->reduction, values_of(scatter)->dtype)) {
        store.offset += target.strides[0];
        result->has_adjacent_errors = !scatter->segments && target.strides[0] == kn_size(store.dtype);
        result->best_access = kn_add_access(w->fusion, stage, store);
    }
    kn_finish_statement(w);
}

/* Sorting */

typedef struct sorting {
    const kn_tensor *scatter;
    uint64_t key_axes; /* of the values */
    int64_t count;     /* of keys */
    int position_bits, key_bits;
    int64_t task_count;
    kn_buffer *workspace;
} sorting;

/* The index along each of the array's axes that has one, the first axis first. Returns how many there are. */
static int list_indices(const kn_tensor *scatter, kn_coordinate *indices) {
    int count = 0;
    for (int axis = 0; axis < scatter->rank; axis++) {
        KN_EACH_SUMMAND(summand, scatter->map->subscripts[axis]) {
            if (summand->coordinate.kind == KN_COORDINATE_INDEX) indices[count++] = summand->coordinate;
        }
    }
    return count;
}

static sorting sorting_of(const kn_thresholds *thresholds, const kn_tensor *scatter) {
    sorting s = {scatter, kn_key_axes(values_of(scatter), *scatter->map)};
    s.count = kn_count_along(values_of(scatter), s.key_axes);
    s.position_bits = kn_bits_below(s.count);
    kn_coordinate indices[KN_MAX_ARGUMENTS];
    int64_t places = 1;
    for (int i = list_indices(scatter, indices); i-- > 0;) places *= indices[i].count;
    s.key_bits = kn_bits_below(places);
    s.task_count = kn_power_of_two_below(
        KN_MIN(kn_element_count(values_of(scatter)) / thresholds->private_values, KN_MOST_SORTED_TASKS));
    return s;
}

static bool needs_sorting(const kn_thresholds *thresholds, const sorting *s) {
    enum { SHORTEST_ROW = 8 };
    int64_t values = kn_element_count(values_of(s->scatter));
    if (s->count <= thresholds->direct_keys) return false;
    return adds_floats(s->scatter) ||
           (values / s->count >= SHORTEST_ROW && values >= thresholds->sorted_values);
}

/* The items from `first` on, for a stage whose first axis runs over them. */
static kn_access items_from(const kn_stage_writer *w, const sorting *s, int64_t first) {
    kn_access items = {s->workspace, KERNA_INT64, .version = s->workspace->version,
                       .offset =
                           (int64_t)offsetof(kn_sort_workspace, items) + first * (int64_t)sizeof(int64_t),
                       .strides = KN_NEW(w->fleeting, int64_t, w->stage->rank)};
    items.strides[0] = sizeof(int64_t);
    return items;
}

static void finish_version(kn_stage_writer *w, kn_buffer *buffer) {
    kn_finish_statement(w);
    kn_close_version(w->fusion, buffer, w->fusion->stages.count - 1);
}

static void write_items(kn_stage_writer *w, const sorting *s) {
    const kn_tensor *values = values_of(s->scatter);
    kn_stretch box[KN_MAX_RANK];
    for (int axis = 0; axis < values->rank; axis++)
        box[axis] = (kn_stretch){0, 1, s->key_axes >> axis & 1 ? values->shape[axis] : 1};
    kn_index_map at = kn_begin_over(w, values, box, 0, NULL);
    kn_access items = items_from(w, s, 0);
    kn_subscript position = {0}, key = {0};
    for (int64_t axis = w->stage->rank - 1, step = 1; axis >= 0; step *= w->stage->axes[axis--].extent) {
        kn_subscript_add(w->fleeting, &position, step, kn_axis_coordinate((int)axis));
        items.strides[axis] = step * (int64_t)sizeof(int64_t);
    }
    kn_coordinate indices[KN_MAX_ARGUMENTS];
    int64_t step = 1;
    for (int i = list_indices(s->scatter, indices); i-- > 0; step *= indices[i].count) {
        int term = kn_term_of(w, s->scatter->args[kn_first_index(s->scatter) + indices[i].number], at, 0);
        kn_subscript_add(w->fleeting, &key, step, kn_index_coordinate(term, indices[i].count));
    }
    int shifted = kn_with_parameter(w, KN_OP_LEFT_SHIFT, kn_subscript_term(w, key), s->position_bits);
    kn_add_store(w->fusion, w->stage, kn_int64_term(w, KN_OP_OR, shifted, kn_subscript_term(w, position)),
                 items);
    finish_version(w, s->workspace);
}

static void write_pass(kn_stage_writer *w, const sorting *s, kn_sort_pass pass, int64_t tasks) {
    const double cycles_per_item = 6;
    kn_begin_statement(w, &(kn_axis){tasks, .is_whole = true}, tasks > 1);
    kn_sort_request request = {pass, (uint64_t)s->key_bits, (uint64_t)s->task_count, (uint64_t)s->count};
    int64_t number;
    memcpy(&number, &request, sizeof number);
    kn_access workspace = {s->workspace, KERNA_INT64, .version = s->workspace->version,
                           .strides = (int64_t[]){0}};
    int task = kn_subscript_term(w, tasks > 1 ? kn_subscript_along(0) : (kn_subscript){0});
    kn_term call = {KN_TERM_CALL, KERNA_INT64, .args = {task, kn_parameter_term(w, number)},
                    .access = kn_add_access(w->fusion, w->stage, workspace), .bits = KN_FUNCTION_SORT};
    workspace.offset = offsetof(kn_sort_workspace, outcomes);
    workspace.strides[0] = sizeof(int64_t);
    kn_add_store(w->fusion, w->stage, kn_add_term(w->fusion, w->stage, call), workspace);
    w->stage->in_place = true;
    w->stage->outside_cycles = pass == KN_SORT_CUT ? 0 : cycles_per_item * (double)s->count;
    cut_into_parts(w, 0, (kn_cut){tasks, 1, 1});
    finish_version(w, s->workspace);
}

static void write_sort(kn_stage_writer *w, sorting *s) {
    enum { MOST_BITS = 62, MOST_POSITION_BITS = 40 };
    if (s->position_bits + s->key_bits > MOST_BITS || s->position_bits > MOST_POSITION_BITS)
        kn_raise(KERNA_ERROR_LIMIT, "a scatter passes the limit of 2**62 for its keys times their places");
    int64_t words = (int64_t)(sizeof(kn_sort_workspace) / sizeof(int64_t)) + 2 * s->count + 1;
    s->workspace = kn_temporary_new(w->fusion, words, KERNA_INT64, "keys");
    kn_give_parts(s->workspace);
    write_items(w, s);
    if (s->count <= w->fusion->thresholds->sorted_values) {
        write_pass(w, s, KN_SORT_WHOLE, 1);
        return;
    }
    write_pass(w, s, KN_SORT_COUNT, KN_SORT_CHUNKS);
    write_pass(w, s, KN_SORT_DEAL, KN_SORT_CHUNKS);
    write_pass(w, s, KN_SORT_FINISH, KN_SORT_BUCKETS);
    write_pass(w, s, KN_SORT_CUT, 1);
}

/* Takes the last digit of a number in mixed radix. The first one needs no division. */
static kn_coordinate take_digit(kn_stage_writer *w, int *number, int64_t radix, bool is_first) {
    int digit = is_first ? *number : kn_with_parameter(w, KN_OP_REMAINDER, *number, radix);
    if (!is_first) *number = kn_with_parameter(w, KN_OP_FLOOR_DIVIDE, *number, radix);
    return kn_index_coordinate(digit, radix);
}

/* Starts a stage over the sorted items and the points of a row. `at` gets the row's subscripts. */
static void begin_over_items(kn_stage_writer *w, const sorting *s, kn_index_map at) {
    const kn_tensor *values = values_of(s->scatter);
    kn_axis axes[KN_MAX_RANK] = {{s->count, .role = KN_ROLE_ENTRIES}};
    int rank = 1;
    for (int axis = 0; axis < values->rank; axis++) {
        if (s->key_axes >> axis & 1 || values->shape[axis] == 1) continue;
        at.subscripts[axis] = kn_subscript_along(rank);
        axes[rank++] = (kn_axis){values->shape[axis]};
    }
    kn_begin_statement(w, axes, rank);
    kn_segments segments = {.count = 1,
                            .entries = s->count,
                            .longest = s->count,
                            .task_count = s->task_count,
                            .task_entries = s->count};
    w->stage->segments = KN_COPY(w->fusion->arena, &segments, 1);
    w->stage->sorted_keys = s->workspace;
}

/* One row of rounding errors, which only the thread in hand needs. */
static int add_errors(kn_stage_writer *w, kerna_dtype dtype) {
    kn_access errors = {
        .dtype = dtype, .stores = true, .strides = KN_NEW(w->fleeting, int64_t, w->stage->rank)};
    int64_t points = 1;
    for (int axis = w->stage->rank - 1; axis > 0; axis--) {
        errors.strides[axis] = points * kn_size(dtype);
        points *= w->stage->axes[axis].extent;
    }
    errors.buffer = kn_temporary_new(w->fusion, points, dtype, "errors");
    return kn_add_access(w->fusion, w->stage, errors);
}

static void write_sorted(kn_stage_writer *w, const sorting *s, kn_location target) {
    const kn_tensor *scatter = s->scatter, *values = values_of(scatter);
    kn_index_map at = kn_index_map_new(w->fleeting, values->rank);
    begin_over_items(w, s, at);
    int item = kn_add_load(w->fusion, w->stage, items_from(w, s, s->count + 1));
    int position = kn_with_parameter(w, KN_OP_AND, item, (INT64_C(1) << s->position_bits) - 1);
    for (int axis = values->rank - 1; axis >= 0; axis--) {
        if (s->key_axes >> axis & 1)
            kn_subscript_add(
                w->fleeting, &at.subscripts[axis], 1,
                take_digit(w, &position, values->shape[axis], axis == __builtin_ctzll(s->key_axes)));
    }
    int key = kn_with_parameter(w, KN_OP_RIGHT_SHIFT, item, s->position_bits), rest = key;
    kn_coordinate indices[KN_MAX_ARGUMENTS], digits[KN_MAX_ARGUMENTS];
    for (int i = list_indices(scatter, indices); i-- > 0;)
        digits[indices[i].number] = take_digit(w, &rest, indices[i].count, i == 0);
    kn_index_map places = kn_index_map_compose(
        w->fleeting, kn_index_map_replace_indices(w->fleeting, *scatter->map, digits), at);
    kn_result *result = add_result(w, scatter, target, places, at);
    if (adds_floats(scatter)) {
        int item_before = kn_add_load(w->fusion, w->stage, items_from(w, s, s->count));
        int key_before = kn_with_parameter(w, KN_OP_RIGHT_SHIFT, item_before, s->position_bits);
        result->position = kn_add_term(
            w->fusion, w->stage, (kn_term){KN_TERM_OPERATION, KERNA_BOOL, KN_OP_EQUAL, {key, key_before}});
        result->best_access = add_errors(w, scatter->dtype);
    }
    kn_finish_statement(w);
}

void kn_write_scatter(kn_stage_writer *w, const kn_tensor *scatter, kn_location target) {
    kn_fusion *fusion = w->fusion;
    bool may_sort = !scatter->segments && !kn_has_private_totals(scatter);
    sorting s = may_sort ? sorting_of(fusion->thresholds, scatter) : (sorting){0};
    if (may_sort && needs_sorting(fusion->thresholds, &s)) write_sort(w, &s);
    size_t first = fusion->stages.count;
    if (!target.buffer->is_filled) kn_write_piece(w, (kn_tensor_piece){scatter->args[0], .target = target});
    kn_close_version(fusion, target.buffer, first);
    if (s.workspace)
        write_sorted(w, &s, target);
    else
        write_unsorted(w, scatter, target);
    kn_close_version(fusion, target.buffer, fusion->stages.count - 1);
}
