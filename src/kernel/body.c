#include "kernel/body.h"

#include "kernel/indexed.h"
#include "kernel/lanes.h"

/* The end of the unrolled loops that make groups, which are all but the last. */
static int end_of_groups(const kn_stage_form *stage) {
    return stage->loop_count - 2;
}

kn_body kn_body_new(kn_writer *w, const kn_stage_form *stage, const kn_ref *extents) {
    kn_body body = {w, stage, extents, kn_body_shape_of(stage), .kept_groups = 1, .reduced_groups = 1};
    for (int at = body.shape.first_loop; at < end_of_groups(stage); at++) {
        if (stage->axes[stage->loops[at].axis].reduced)
            body.reduced_groups *= stage->loops[at].size;
        else
            body.kept_groups *= stage->loops[at].size;
    }
    bool reduces_copies = body.shape.copies > 1 && stage->axes[body.shape.unrolled_axis].reduced;
    body.kept_copies = reduces_copies ? 1 : body.shape.copies;
    body.state_count = (size_t)stage->result_count * body.kept_groups * body.kept_copies;
    const kn_staging_form *block = kn_staging_of_kind(stage, KN_STAGING_BLOCK);
    if (block && block->has_chains && block->loop < body.shape.first_loop) {
        body.chain_stride = body.state_count;
        body.state_count *= KN_CHAINS;
    }
    body.stops_early = block && block->stops_early;
    body.states = KN_NEW(w->arena, kn_state, body.state_count);
    return body;
}

/* A group's number is in mixed radix, with a digit for each of its loops. */
kn_points kn_points_of_group(const kn_body *body, kn_points points, int kept_group, int reduced_group) {
    const kn_stage_form *stage = body->stage;
    for (int at = end_of_groups(stage) - 1; at >= body->shape.first_loop; at--) {
        const kn_loop_form *loop = &stage->loops[at];
        int *number = stage->axes[loop->axis].reduced ? &reduced_group : &kept_group;
        kn_ref digit = kn_int64(body->w, *number % loop->size), first = points.first[loop->axis];
        points.first[loop->axis] = first ? kn_int64_add(body->w, first, digit) : digit;
        *number /= loop->size;
    }
    return points;
}

/* Whether a division's divisor stays the same in a loop that changes its dividend. A loop whose steps are
 * narrow may take just one, which would not repay a reciprocal. */
static bool has_steady_divisor(const kn_writer *w, const kn_node *division) {
    const int *depths = w->depths.items;
    int loops_between = depths[division->args[0]] - depths[division->args[1]];
    int registers = division->lanes * kn_size(division->dtype) / w->machine->vector_bytes;
    bool serves_whole_tile = depths[division->args[1]] <= w->load_depth;
    return loops_between > 0 && division->lanes > 1 && (registers > 1 || serves_whole_tile);
}

/* Floats meet as vectors, so that an operation has one form whatever its operands' strides. An integer that
 * is the same in every lane stays a scalar, since it may be an index. */
static kn_ref operate(kn_writer *w, const kn_term *term, const kn_ref *args, int lanes) {
    int arity = kn_ops[term->op].arity;
    bool is_scalar = !kn_is_float(term->dtype);
    for (int i = 0; i < arity; i++)
        is_scalar &= kn_lanes_at(w, args[i]) == 1 && !kn_is_float(kn_dtype_at(w, args[i]));
    kn_node node = {KN_NODE_OPERATION, term->dtype, is_scalar ? 1 : lanes, term->op};
    for (int i = 0; i < arity; i++) node.args[i] = kn_splat(w, args[i], node.lanes);
    node.number = kn_divides(term->op) && has_steady_divisor(w, &node);
    return kn_pure(w, node);
}

/* In place of an INDEX, KEY or BOUND: puts the index in range, with no wrapping and no fault. Compared as
 * unsigned, a negative one becomes the highest. */
static kn_ref clamp(kn_writer *w, const kn_term *term, kn_ref index, kn_ref bound) {
    if (kn_checks_index(term->op))
        bound = kn_operate(w, KN_OP_SUBTRACT, bound, kn_literal(w, term->dtype, 1, 1));
    kerna_dtype unsigned_dtype = kn_dtype_of(KN_KIND_UNSIGNED, kn_size(term->dtype));
    kn_ref highest = kn_splat(w, kn_cast(w, bound, unsigned_dtype), kn_lanes_at(w, index));
    return kn_cast(w, kn_operate(w, KN_OP_MINIMUM, kn_cast(w, index, unsigned_dtype), highest), term->dtype);
}

/* One copy of a term that is no strided load or position. */
static kn_ref compute_copy(kn_writer *w, const kn_points *points, const kn_term *term, kn_copies *values,
                           int copy, bool checks) {
    kn_ref args[KN_COUNT(term->args)];
    for (size_t i = 0; i < KN_COUNT(args); i++) args[i] = values[term->args[i]][copy];
    switch (term->kind) {
    case KN_TERM_CONSTANT: return kn_literal(w, term->dtype, 1, term->bits);
    case KN_TERM_CALL: return kn_call_outside(w, term, points->bases[term->access], args[0], args[1]);
    case KN_TERM_OPERATION:
        if (!checks && (kn_checks_index(term->op) || term->op == KN_OP_BOUND))
            return clamp(w, term, args[0], args[1]);
        return operate(w, term, args, points->lanes);
    default: return kn_load_indexed(w, points, term->access, (kn_indices){{args[0], args[1]}, copy});
    }
}

/* For each term, whether it differs from copy to copy. */
static const bool *find_terms_by_copy(kn_writer *w, const kn_points *points) {
    const kn_stage_form *stage = points->stage;
    bool *by_copy = KN_NEW(w->arena, bool, stage->term_count);
    for (int i = 0; points->copies > 1 && i < stage->term_count; i++) {
        const kn_term *term = &stage->terms[i];
        by_copy[i] = kn_has_access(term) &&
                     !kn_is_fixed(stage->accesses[term->access].strides[points->shape->unrolled_axis], 0);
        for (int k = 0; k < kn_term_argument_count(stage, term); k++) by_copy[i] |= by_copy[term->args[k]];
    }
    return by_copy;
}

/* A strided load gives all of its copies at once, and so may a load of rows that indices pick. Returns
 * whether the term is such. */
static bool load_all_copies(kn_writer *w, const kn_points *points, int index, const bool *by_copy,
                            kn_copies *values) {
    const kn_term *term = &points->stage->terms[index];
    if (term->kind != KN_TERM_LOAD && term->kind != KN_TERM_POSITION) return false;
    int index_count = points->stage->accesses[term->access].index_count;
    if (!index_count) {
        (term->kind == KN_TERM_LOAD ? kn_load : kn_positions)(w, points, term->access, values[index]);
        return true;
    }
    for (int i = 0; i < index_count; i++) {
        if (by_copy[term->args[i]]) return false;
    }
    kn_indices indices = {{values[term->args[0]][0], values[term->args[1]][0]}};
    return points->copies > 1 && kn_load_indexed_rows(w, points, term->access, indices, values[index]);
}

/* All but those loads go copy by copy, to keep few values alive. */
kn_copies *kn_write_terms(kn_writer *w, const kn_points *points, bool checks) {
    const kn_stage_form *stage = points->stage;
    kn_copies *values = KN_NEW(w->arena, kn_copies, stage->term_count);
    const bool *by_copy = find_terms_by_copy(w, points);
    for (int copy = 0; copy < points->copies; copy++) {
        for (int i = 0; i < stage->term_count; i++) {
            bool is_known = copy == 0 ? load_all_copies(w, points, i, by_copy, values) : values[i][copy] != 0;
            if (!is_known) values[i][copy] = compute_copy(w, points, &stage->terms[i], values, copy, checks);
        }
    }
    return values;
}

static void store_result(kn_writer *w, const kn_points *points, const kn_result *result, kn_copies *values) {
    if (!result->accumulates && !points->stage->accesses[result->access].index_count) {
        kn_store(w, points, result->access, values[result->term]);
        return;
    }
    for (int copy = 0; copy < points->copies; copy++) {
        kn_indices indices = {{values[result->indices[0]][copy], values[result->indices[1]][copy]}, copy};
        kn_ref has_last_key = result->position == KN_NONE ? 0 : values[result->position][copy];
        kn_store_indexed(w, points, result, indices, values[result->term][copy], has_last_key);
    }
}

static void write_kept_group(kn_body *body, const kn_iteration *iteration, int kept_group) {
    const kn_stage_form *stage = body->stage;
    kn_points *points = KN_NEW(body->w->arena, kn_points, body->reduced_groups);
    kn_copies **values = KN_NEW(body->w->arena, kn_copies *, body->reduced_groups);
    for (int group = 0; group < body->reduced_groups; group++) {
        points[group] = kn_points_of_group(body, iteration->points, kept_group, group);
        kn_prefetch_later_lines(body, &points[group]);
        kn_prefetch_later_rows(body, &points[group]);
        values[group] = kn_write_terms(body->w, &points[group], true);
    }
    for (int i = 0; i < stage->result_count; i++) {
        if (stage->results[i].scans) {
            kn_scan_step(body, iteration, values[0]);
            continue;
        }
        if (stage->results[i].reduces) {
            kn_accumulate(body, iteration, i, kept_group, values);
            continue;
        }
        for (int group = 0; group < body->reduced_groups; group++)
            store_result(body->w, &points[group], &stage->results[i], values[group]);
    }
}

/* For a scatter, which has no unrolled loops. */
static void write_lanes_singly(kn_body *body, const kn_points *points) {
    kn_prefetch_later_lines(body, points);
    kn_prefetch_later_rows(body, points);
    int axis = body->shape.vector_axis;
    for (int lane = 0; lane < points->lanes; lane++) {
        kn_points own = *points;
        own.lanes = 1;
        kn_ref first = points->first[axis], offset = kn_int64(body->w, lane);
        own.first[axis] = first ? kn_int64_add(body->w, first, offset) : offset;
        kn_copies *values = kn_write_terms(body->w, &own, true);
        for (int i = 0; i < body->stage->result_count; i++)
            store_result(body->w, &own, &body->stage->results[i], values);
    }
}

void kn_write_points(kn_body *body, const kn_iteration *iteration) {
    if (body->stage->takes_lanes_singly) {
        write_lanes_singly(body, &iteration->points);
        return;
    }
    for (int group = 0; group < body->kept_groups; group++) write_kept_group(body, iteration, group);
}
