/* To prefetch the row that a later point will pick, the body computes that point's indices too. Only the
 * terms that those need are left in the code, since nothing uses the others. For `t[k]` with a distance of 8,
 * the point i loads k[min(i + 8, last)], and prefetches that row of t. */
#include "kernel/body.h"
#include "kernel/indexed.h"

/* An access that picks rows, and the terms that are its indices */
typedef struct pick {
    int access;
    const int *indices;
} pick;

typedef void pick_visitor(const kn_body *body, kn_points points, pick picked);

static void prefetch_rows(const kn_body *body, kn_points points, pick picked) {
    int row_axis = body->stage->accesses[picked.access].prefetch.row_axis;
    kn_copies *values = kn_write_terms(body->w, &points, false);
    if (row_axis != KN_NONE) points.first[row_axis] = 0;
    for (int copy = 0; copy < points.copies; copy++) {
        kn_indices indices = {{values[picked.indices[0]][copy], values[picked.indices[1]][copy]}, copy};
        kn_prefetch_indexed(body->w, &points, picked.access, indices);
    }
}

/* A prefetch cannot fault, but the load of its index can. So the later point must stay within the tile. */
static void look_ahead(const kn_body *body, kn_points points, pick picked) {
    kn_writer *w = body->w;
    const kn_prefetch_form *prefetch = &body->stage->accesses[picked.access].prefetch;
    int axis = prefetch->axis, width = axis == body->shape.vector_axis ? points.lanes : 1;
    kn_ref ahead = kn_int64_add(w, points.first[axis], kn_quantity_value(w, prefetch->distance));
    kn_ref last = kn_int64_subtract(w, body->extents[axis], kn_int64(w, width));
    points.first[axis] = kn_int64_minimum(w, ahead, last);
    prefetch_rows(body, points, picked);
}

static void look_at_start(const kn_body *body, kn_points points, pick picked) {
    kn_writer *w = body->w;
    const kn_prefetch_form *prefetch = &body->stage->accesses[picked.access].prefetch;
    kn_ref end = kn_int64_minimum(w, kn_quantity_value(w, prefetch->distance), body->extents[prefetch->axis]);
    points.lanes = 1;
    points.first[prefetch->axis] = kn_open_loop(w, kn_int64(w, 0), end, kn_int64(w, 1), true, "early");
    prefetch_rows(body, points, picked);
    kn_close_loop(w);
}

static void visit_if_prefetched(const kn_body *body, const kn_points *points, pick picked,
                                pick_visitor *visit) {
    if (picked.access == KN_NONE) return;
    const kn_access_form *form = &body->stage->accesses[picked.access];
    if (form->index_count && !kn_is_fixed(form->prefetch.distance, 0)) visit(body, *points, picked);
}

static void for_each_prefetched_pick(const kn_body *body, const kn_points *points, pick_visitor *visit) {
    const kn_stage_form *stage = body->stage;
    for (const kn_term *term = stage->terms; term < stage->terms + stage->term_count; term++) {
        if (term->kind == KN_TERM_LOAD)
            visit_if_prefetched(body, points, (pick){term->access, term->args}, visit);
    }
    for (const kn_result *result = stage->results; result < stage->results + stage->result_count; result++) {
        visit_if_prefetched(body, points, (pick){result->access, result->indices}, visit);
        visit_if_prefetched(body, points, (pick){result->best_access, result->indices}, visit);
    }
}

void kn_prefetch_later_rows(const kn_body *body, const kn_points *points) {
    for_each_prefetched_pick(body, points, look_ahead);
}

/* A tile that may be empty has no first point. */
void kn_prefetch_first_rows(const kn_body *body, const kn_points *points) {
    if (!body->stage->may_be_empty) for_each_prefetched_pick(body, points, look_at_start);
}
