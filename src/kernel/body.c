#include "kernel/indexed.h"
#include "kernel/lanes.h"
#include "kernel/nest.h"

typedef kn_ref copies[KN_MAX_COPIES];

static bool is_reduced(const kn_stage_form *stage, int axis) {
    return axis != KN_NONE && stage->axes[axis].reduced;
}

static bool folds_lanes(const kn_body *body) {
    return is_reduced(body->stage, body->stage->schedule.vector_axis);
}

kn_body kn_body_new(kn_writer *w, const kn_stage_form *stage, const kn_ref *extents) {
    int each = is_reduced(stage, stage->schedule.unrolled_axis) ? 1 : stage->schedule.copies;
    return (kn_body){w, stage, extents, KN_NEW(w->arena, kn_state, (size_t)stage->result_count * each), each};
}

static kn_state *states_of(const kn_body *body, int result) {
    return body->states + (ptrdiff_t)result * body->states_each;
}

/* Floats meet as vectors, so that an operation has one form whatever its operands' strides. An integer that
 * is the same in every lane stays a scalar, since it may be an index. */
static kn_ref operate(kn_writer *w, const kn_term *term, copies *values, int copy, int lanes) {
    int arity = kn_ops[term->op].arity;
    bool is_scalar = !kn_is_float(term->dtype);
    for (int i = 0; i < arity; i++) {
        kn_ref arg = values[term->args[i]][copy];
        is_scalar &= kn_lanes_at(w, arg) == 1 && !kn_is_float(kn_dtype_at(w, arg));
    }
    kn_node node = {KN_NODE_OPERATION, term->dtype, is_scalar ? 1 : lanes, term->op};
    for (int i = 0; i < arity; i++) node.args[i] = kn_splat(w, values[term->args[i]][copy], node.lanes);
    return kn_pure(w, node);
}

static kn_indices indices_of(const kn_stage_form *stage, int access, const int *terms, copies *values,
                             int copy) {
    kn_indices indices = {.copy = copy};
    for (int i = 0; i < stage->accesses[access].index_count; i++) indices.values[i] = values[terms[i]][copy];
    return indices;
}

/* Puts an index in range, with no wrapping and no fault. */
static kn_ref clamp(kn_writer *w, const kn_term *term, kn_ref index, kn_ref bound) {
    int lanes = kn_lanes_at(w, index);
    if (term->op == KN_OP_INDEX)
        bound = kn_operate(w, KN_OP_SUBTRACT, bound, kn_literal(w, term->dtype, 1, 1));
    kerna_dtype natural = kn_dtype_of(KN_KIND_UNSIGNED, kn_size(term->dtype));
    return kn_cast(w,
                   kn_operate(w, KN_OP_MINIMUM, kn_cast(w, index, natural),
                              kn_splat(w, kn_cast(w, bound, natural), lanes)),
                   term->dtype);
}

/* Works copy by copy once the operands are loaded, which keeps few values alive. What is only for a prefetch
 * checks no index. */
static copies *compute_terms(kn_writer *w, const kn_points *points, bool checks) {
    const kn_stage_form *stage = points->stage;
    copies *values = KN_NEW(w->arena, copies, stage->term_count);
    for (int copy = 0; copy < points->copies; copy++) {
        for (int i = 0; i < stage->term_count; i++) {
            const kn_term *term = &stage->terms[i];
            if (term->kind == KN_TERM_OPERATION && !checks &&
                (term->op == KN_OP_INDEX || term->op == KN_OP_BOUND))
                values[i][copy] = clamp(w, term, values[term->args[0]][copy], values[term->args[1]][copy]);
            else if (term->kind == KN_TERM_OPERATION)
                values[i][copy] = operate(w, term, values, copy, points->lanes);
            else if (term->kind == KN_TERM_CONSTANT)
                values[i][copy] = kn_literal(w, term->dtype, 1, term->bits);
            else if (term->kind == KN_TERM_FIND)
                values[i][copy] = kn_find(w, points->bases[term->access], values[term->args[0]][copy],
                                          values[term->args[1]][copy]);
            else if (stage->accesses[term->access].index_count)
                values[i][copy] = kn_load_indexed(w, points, term->access,
                                                  indices_of(stage, term->access, term->args, values, copy));
            else if (copy == 0)
                (term->kind == KN_TERM_LOAD ? kn_load : kn_positions)(w, points, term->access, values[i]);
        }
    }
    return values;
}

static kn_ref fresh_lanes(const kn_body *body, const kn_position *place, int copy) {
    const kn_schedule *schedule = &body->stage->schedule;
    kn_ref points = kn_pure(body->w, (kn_node){KN_NODE_RAMP, KERNA_INT32, schedule->lanes});
    if (schedule->packed) {
        int picks[KN_MAX_LANES];
        for (int i = 0; i < schedule->lanes; i++) picks[i] = (copy * schedule->lanes + i) / schedule->copies;
        points = kn_pick_lanes(body->w, &points, picks, schedule->lanes);
    }
    kn_ref bound = place->valid ? place->valid : place->first_fresh;
    bound = kn_splat(body->w, kn_cast(body->w, bound, KERNA_INT32), schedule->lanes);
    return place->valid ? kn_operate(body->w, KN_OP_LESS, points, bound)
                        : kn_operate(body->w, KN_OP_LESS_EQUAL, bound, points);
}

static void accumulate(kn_body *body, const kn_position *place, int index, copies *values) {
    kn_writer *w = body->w;
    const kn_result *result = &body->stage->results[index];
    kn_accumulator a = kn_accumulator_of(result, body->stage->terms);
    kn_state *states = states_of(body, index), news[KN_MAX_COPIES] = {0};
    int lanes = kn_lanes_at(w, states[0].parts[0]), count = place->points.copies;
    for (int copy = 0; copy < count; copy++) {
        kn_ref companion =
            result->position == KN_NONE ? 0 : kn_splat(w, values[result->position][copy], lanes);
        news[copy] = kn_enter_point(w, &a, kn_splat(w, values[result->term][copy], lanes), companion);
    }
    bool ordered = body->stage->schedule.ordered;
    for (int gap = 1; body->states_each == 1 && gap < count; gap *= 2) {
        for (int i = 0; i + gap < count; i += 2 * gap)
            news[i] = kn_combine(w, &a, news[i], news[i + gap], ordered);
    }
    bool masks = place->first_fresh && kn_counts_repeats(a.reduction);
    masks |= place->valid && folds_lanes(body);
    for (int i = 0; i < body->states_each; i++) {
        for (int part = 0; masks && part < 1 + a.has_exponent; part++)
            news[i].parts[part] = kn_where(w, fresh_lanes(body, place, i), news[i].parts[part],
                                           kn_empty_block(w, &a, lanes).parts[part]);
        states[i] = kn_combine(w, &a, states[i], news[i], ordered);
    }
}

/* Works out an access's indices at some points. Only the terms that they need are written. */
static void prefetch_rows(const kn_body *body, kn_points points, int access, const int *indices) {
    int row_axis = body->stage->accesses[access].lookahead.row_axis;
    copies *values = compute_terms(body->w, &points, false);
    if (row_axis != KN_NONE) points.first[row_axis] = 0;
    for (int copy = 0; copy < points.copies; copy++)
        kn_prefetch_indexed(body->w, &points, access, indices_of(body->stage, access, indices, values, copy));
}

typedef __typeof__(prefetch_rows) row_visitor;

static void look_ahead(const kn_body *body, kn_points points, int access, const int *indices) {
    kn_writer *w = body->w;
    const kn_access_form *form = &body->stage->accesses[access];
    int axis = form->lookahead.axis, width = axis == body->stage->schedule.vector_axis ? points.lanes : 1;
    points.first[axis] =
        kn_int64_minimum(w, kn_int64_add(w, points.first[axis], kn_quantity_value(w, form->prefetch)),
                         kn_int64_subtract(w, body->extents[axis], kn_int64(w, width)));
    prefetch_rows(body, points, access, indices);
}

static void look_at_start(const kn_body *body, kn_points points, int access, const int *indices) {
    kn_writer *w = body->w;
    const kn_access_form *form = &body->stage->accesses[access];
    kn_ref end =
        kn_int64_minimum(w, kn_quantity_value(w, form->prefetch), body->extents[form->lookahead.axis]);
    points.lanes = 1;
    points.first[form->lookahead.axis] = kn_open_loop(w, kn_int64(w, 0), end, kn_int64(w, 1), true, "early");
    prefetch_rows(body, points, access, indices);
    kn_close_loop(w);
}

static void visit_if_prefetched(const kn_body *body, const kn_points *points, int access, const int *indices,
                                row_visitor *visit) {
    if (access == KN_NONE) return;
    const kn_access_form *form = &body->stage->accesses[access];
    if (form->index_count && form->prefetch.value) visit(body, *points, access, indices);
}

static void for_each_prefetched_table(const kn_body *body, const kn_points *points, row_visitor *visit) {
    const kn_stage_form *stage = body->stage;
    for (const kn_term *term = stage->terms; term < stage->terms + stage->term_count; term++) {
        if (term->kind == KN_TERM_LOAD) visit_if_prefetched(body, points, term->access, term->args, visit);
    }
    for (const kn_result *result = stage->results; result < stage->results + stage->result_count; result++) {
        visit_if_prefetched(body, points, result->access, result->indices, visit);
        visit_if_prefetched(body, points, result->best_access, result->indices, visit);
    }
}

void kn_prefetch_first_rows(const kn_body *body, const kn_position *place) {
    if (!body->stage->may_be_empty) for_each_prefetched_table(body, &place->points, look_at_start);
}

void kn_write_points(kn_body *body, const kn_position *place) {
    const kn_stage_form *stage = body->stage;
    for (int i = 0; i < stage->access_count; i++) kn_prefetch(body->w, &place->points, i);
    for_each_prefetched_table(body, &place->points, look_ahead);
    copies *values = compute_terms(body->w, &place->points, true);
    for (int i = 0; i < stage->result_count; i++) {
        const kn_result *result = &stage->results[i];
        if (result->reduces)
            accumulate(body, place, i, values);
        else if (result->accumulates || stage->accesses[result->access].index_count)
            kn_store_indexed(body->w, &place->points, result,
                             indices_of(stage, result->access, result->indices, values, 0),
                             values[result->term][0]);
        else
            kn_store(body->w, &place->points, result->access, values[result->term]);
    }
}

typedef void state_visitor(kn_body *body, const kn_position *place, const kn_accumulator *a, int result);

static void for_each_reduction(kn_body *body, const kn_position *place, state_visitor *visit) {
    for (int i = 0; i < body->stage->result_count; i++) {
        if (body->stage->results[i].reduces) {
            kn_accumulator a = kn_accumulator_of(&body->stage->results[i], body->stage->terms);
            visit(body, place, &a, i);
        }
    }
}

static void start_block(kn_body *body, const kn_position *place, const kn_accumulator *a, int result) {
    int lanes = folds_lanes(body) ? body->stage->schedule.lanes : place->points.lanes;
    for (int i = 0; i < body->states_each; i++)
        states_of(body, result)[i] = kn_empty_block(body->w, a, lanes);
}

/* Gives each copy of a packed block its own vector. */
static void unpack_block(kn_body *body, int result) {
    kn_state *states = states_of(body, result);
    for (int part = 0; body->stage->schedule.packed && part < 2 && states[0].parts[part]; part++) {
        copies vectors = {0};
        for (int i = 0; i < body->states_each; i++) vectors[i] = states[i].parts[part];
        kn_deinterleave(body->w, vectors, body->states_each);
        for (int i = 0; i < body->states_each; i++) states[i].parts[part] = vectors[i];
    }
}

static void store_states(kn_body *body, const kn_position *place, const kn_accumulator *a, int index) {
    const kn_result *result = &body->stage->results[index];
    unpack_block(body, index);
    kn_points points = place->points;
    points.lanes = folds_lanes(body) ? 1 : points.lanes;
    points.copies = body->states_each;
    bool hands_on_state = result->best_access != KN_NONE;
    copies values, stored;
    for (int i = 0; i < body->states_each; i++) {
        kn_state state = kn_fold(body->w, a, states_of(body, index)[i], points.lanes);
        values[i] = state.parts[0];
        stored[i] = hands_on_state ? state.parts[1] : kn_outcome(body->w, a, state);
    }
    kn_store(body->w, &points, result->access, stored);
    if (hands_on_state) kn_store(body->w, &points, result->best_access, values);
}

static kn_state empty_total(kn_body *body, const kn_position *place, const kn_accumulator *a) {
    int lanes = folds_lanes(body) ? kn_total_lanes(&body->stage->schedule) : place->points.lanes;
    return kn_empty_total(body->w, a, lanes);
}

static kn_ref total_address(kn_body *body, const kn_position *place, int state, int part, kerna_dtype dtype) {
    kn_writer *w = body->w;
    kn_ref scratch = kn_pure(w, (kn_node){KN_NODE_SCRATCH, .lanes = 1});
    kn_ref before = kn_int64_multiply(w, kn_quantity_value(w, body->stage->total_count),
                                      kn_int64(w, (2 * state + part) * (int64_t)sizeof(int64_t)));
    kn_ref array =
        kn_address(w, scratch, kn_int64_add(w, kn_quantity_value(w, body->stage->totals_offset), before));
    return kn_address(w, kn_named(w, array, "totals"),
                      kn_int64_multiply(w, place->slot, kn_int64(w, kn_size(dtype))));
}

static kn_state read_total(kn_body *body, const kn_position *place, const kn_accumulator *a, int state) {
    kn_writer *w = body->w;
    kn_state total = empty_total(body, place, a);
    for (int part = 0; part < 2 && total.parts[part]; part++) {
        kerna_dtype dtype = kn_dtype_at(w, total.parts[part]);
        kn_ref address = total_address(body, place, state, part, dtype);
        total.parts[part] = kn_effect(w, (kn_node){KN_NODE_LOAD, dtype, kn_lanes_at(w, total.parts[part]),
                                                   .args = {address}, .name = "total"});
    }
    return total;
}

static void write_total(kn_body *body, const kn_position *place, int state, kn_state total) {
    kn_writer *w = body->w;
    for (int part = 0; part < 2 && total.parts[part]; part++) {
        kn_ref value = total.parts[part];
        kn_ref address = total_address(body, place, state, part, kn_dtype_at(w, value));
        kn_effect(w, (kn_node){KN_NODE_STORE, kn_dtype_at(w, value), kn_lanes_at(w, value),
                               .args = {address, value}});
    }
}

static void clear_total(kn_body *body, const kn_position *place, const kn_accumulator *a, int result) {
    for (int i = 0; i < body->states_each; i++)
        write_total(body, place, result * body->states_each + i, empty_total(body, place, a));
}

static void add_to_total(kn_body *body, const kn_position *place, const kn_accumulator *a, int result) {
    for (int state = result * body->states_each; state < (result + 1) * body->states_each; state++) {
        kn_state total = read_total(body, place, a, state);
        kn_state block = kn_fold(body->w, a, body->states[state], kn_lanes_at(body->w, total.parts[0]));
        write_total(body, place, state, kn_add_block(body->w, a, total, block));
    }
}

static void store_total(kn_body *body, const kn_position *place, const kn_accumulator *a, int result) {
    for (int state = result * body->states_each; state < (result + 1) * body->states_each; state++)
        body->states[state] = kn_settle(body->w, a, read_total(body, place, a, state));
    store_states(body, place, a, result);
}

void kn_start_blocks(kn_body *body, const kn_position *place) {
    for_each_reduction(body, place, start_block);
}

void kn_store_blocks(kn_body *body, const kn_position *place) {
    for_each_reduction(body, place, store_states);
}

void kn_clear_totals(kn_body *body, const kn_position *place) {
    for_each_reduction(body, place, clear_total);
}

void kn_add_to_totals(kn_body *body, const kn_position *place) {
    for_each_reduction(body, place, add_to_total);
}

void kn_store_totals(kn_body *body, const kn_position *place) {
    for_each_reduction(body, place, store_total);
}
