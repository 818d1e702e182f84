/* Prefetches for strided loads. schedule/schedule.h explains their kinds, and runs and bands. */
#include "kernel/body.h"
#include "support/integers.h"

#include <stdlib.h>

static kn_ref stride_along(kn_writer *w, const kn_access_form *access, int axis) {
    return kn_quantity_value(w, access->strides[axis]);
}

/* The bytes from the start of the run to the first lane. */
static kn_ref place_in_run(kn_writer *w, const kn_points *points, const kn_access_form *access) {
    kn_ref place = kn_int64(w, 0);
    for (int axis = access->prefetch.axis + 1; axis < points->stage->rank; axis++) {
        if (points->first[axis])
            place = kn_int64_add(w, place,
                                 kn_int64_multiply(w, points->first[axis], stride_along(w, access, axis)));
    }
    return place;
}

/* The outermost of the run's axes that moves the access covers all of the run. */
static kn_ref run_bytes(const kn_body *body, const kn_access_form *access) {
    int axis = access->prefetch.axis + 1;
    while (kn_is_fixed(access->strides[axis], 0)) axis++;
    return kn_int64_multiply(body->w, body->extents[axis], stride_along(body->w, access, axis));
}

static kn_ref wrapped_distance(const kn_body *body, const kn_points *points, const kn_access_form *access) {
    kn_writer *w = body->w;
    const kn_prefetch_form *prefetch = &access->prefetch;
    kn_ref ahead = kn_quantity_value(w, prefetch->distance), run = run_bytes(body, access);
    kn_ref next = kn_quantity_value(w, prefetch->next);
    kn_ref stays =
        kn_operate(w, KN_OP_LESS, place_in_run(w, points, access), kn_int64_subtract(w, run, ahead));
    return kn_where(w, stays, ahead, kn_int64_add(w, ahead, kn_int64_subtract(w, next, run)));
}

/* The size of the outermost loop over the axis, which is a power of two. */
static int band_rows(const kn_stage_form *stage, int axis) {
    const kn_loop_form *loop = stage->loops;
    while (loop->axis != axis) loop++;
    return loop->size;
}

/* Before this step, the loops have read `place` bytes of each row of the band, and a vector of each row
 * above. So it prefetches what lies that many bytes into the later band. */
static kn_ref band_distance(kn_writer *w, const kn_points *points, const kn_access_form *access,
                            int64_t vector_bytes) {
    const kn_prefetch_form *prefetch = &access->prefetch;
    kn_ref others = kn_int64(w, band_rows(points->stage, prefetch->axis) - 1);
    kn_ref row = kn_operate(w, KN_OP_AND, points->first[prefetch->axis], others);
    kn_ref for_column = kn_int64_add(w, kn_quantity_value(w, prefetch->distance),
                                     kn_int64_multiply(w, place_in_run(w, points, access), others));
    kn_ref each_row =
        kn_int64_subtract(w, kn_int64(w, vector_bytes), stride_along(w, access, prefetch->axis));
    return kn_int64_add(w, for_column, kn_int64_multiply(w, row, each_row));
}

static kn_ref distance_of(const kn_body *body, const kn_points *points, const kn_access_form *access,
                          int64_t vector_bytes) {
    switch (access->prefetch.kind) {
    case KN_PREFETCH_WRAPPED: return wrapped_distance(body, points, access);
    case KN_PREFETCH_BAND: return band_distance(body->w, points, access, vector_bytes);
    default: return kn_quantity_value(body->w, access->prefetch.distance);
    }
}

/* Appends the lines that one load's vector will later cover. */
static void list_lines(const kn_body *body, const kn_points *points, int index, kn_refs *lines) {
    kn_writer *w = body->w;
    const kn_access_form *access = &body->stage->accesses[index];
    kn_quantity lane_stride = points->lanes > 1 ? access->strides[body->shape.vector_axis] : (kn_quantity){0};
    int64_t span = llabs(lane_stride.value) * points->lanes;
    kn_ref first = kn_address(w, kn_first_address(w, points, index), distance_of(body, points, access, span));
    /* A stride that is not compiled in is taken to be long, so each lane has a cache line of its own. */
    int64_t count =
        lane_stride.is_parameter ? points->lanes : KN_MAX(kn_ceiling_divide(span, KN_LINE_BYTES), 1);
    kn_ref step = lane_stride.is_parameter ? kn_quantity_value(w, lane_stride) : kn_int64(w, KN_LINE_BYTES);
    for (int64_t line = 0; line < count; line++)
        KN_PUSH(w->arena, *lines, kn_address(w, first, kn_int64_multiply(w, kn_int64(w, line), step)));
}

void kn_prefetch_later_lines(const kn_body *body, const kn_points *points) {
    if (points->lanes < body->shape.lanes)
        return; /* the last steps are few, and the earlier ones have looked past them */
    kn_refs lines = {0};
    for (int i = 0; i < body->stage->access_count; i++) {
        const kn_access_form *access = &body->stage->accesses[i];
        if (!access->index_count && !kn_is_fixed(access->prefetch.distance, 0))
            list_lines(body, points, i, &lines);
    }
    kn_prefetch_at(body->w, lines, KN_TACTIC_PREFETCH);
}
