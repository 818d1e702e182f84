/* Chooses the instructions for a strided load or store, by the strides that are compiled in. Contiguous lanes
 * take one instruction. Lanes that lie a few elements apart, and rows that become lanes, take whole loads and
 * shuffles. All others take a load or store for each lane.
 *
 * The points form a matrix with a *row* for each lane and a column for each copy. With 4 lanes and 2 copies
 * over `a0 b0 a1 b1 a2 b2 a3 b3` in memory, a load gives the vectors `a0 a1 a2 a3` and `b0 b1 b2 b3`. If the
 * body is *packed*, it gives `a0 b0 a1 b1` and `a2 b2 a3 b3` instead, whatever the operand's strides are. A
 * *chunk* is KN_CHUNK_BYTES of one row.
 *
 * src/proof relies on two rules. A store writes only its points' elements. A load may also read the gaps
 * between them, but nothing below the lowest or above the highest. */
#include "kernel/access.h"

#include "kernel/lanes.h"
#include "runtime/stream.h"

/* One access at the points in hand */
typedef struct site {
    kn_writer *w;
    const kn_access_form *access;
    kerna_dtype dtype; /* bools move as bytes, which shuffle better than masks */
    kn_ref address;
    kn_quantity lane_stride, copy_stride;
    int size, lanes, copies;
    bool packed;
    kn_ref bypasses;    /* as in kn_points */
    const kn_ref *rows; /* NULL, or the address of each row if indices pick them */
} site;

/* A last vector that moves back has a sliver of its own, after those of the whole steps. */
static kn_ref coordinate_of(kn_writer *w, const kn_points *points, const kn_access_form *form, int axis) {
    if (!form->sliver_lanes || axis != points->shape->vector_axis) return points->first[axis];
    kn_ref end = kn_int64_add(w, points->first[axis], kn_int64(w, form->sliver_lanes - 1));
    return kn_operate(w, KN_OP_AND, end, kn_int64(w, -form->sliver_lanes));
}

/* Left alone, LLVM derives each unrolled row's address from the last one's at every step of a register block,
 * which takes as many instructions as a third of its multiplications. */
static bool is_pinned(const kn_points *points, const kn_access_form *form) {
    const kn_stage_form *stage = points->stage;
    for (int at = points->shape->first_loop; points->pins_rows && at < stage->loop_count - 1; at++) {
        if (form->space != KN_SPACE_NUMBERS && form->strides[stage->loops[at].axis].is_parameter) return true;
    }
    return false;
}

/* Adds the outer axes first, so that their part is hoisted. */
kn_ref kn_first_address(kn_writer *w, const kn_points *points, int access) {
    const kn_access_form *form = &points->stage->accesses[access];
    kn_ref address = points->bases[access];
    for (int depth = 0; depth < (int)w->blocks.count; depth++) {
        for (int axis = 0; axis < points->stage->rank; axis++) {
            if (!points->first[axis] || w->depths.items[points->first[axis]] != depth) continue;
            kn_ref offset = kn_int64_multiply(w, coordinate_of(w, points, form, axis),
                                              kn_quantity_value(w, form->strides[axis]));
            if (points->stage->axes[axis].reduced && is_pinned(points, form))
                address = kn_pure(w, (kn_node){KN_NODE_PINNED, .lanes = 1, .args = {address}});
            address = form->space == KN_SPACE_NUMBERS ? kn_int64_add(w, address, offset)
                                                      : kn_address(w, address, offset);
        }
    }
    return address;
}

/* A store that has a stream for each copy moves from one stream to the next. */
static kn_quantity copy_stride_of(const kn_points *points, int access) {
    if (points->copies == 1) return (kn_quantity){0};
    const kn_staging_form *run = kn_run_of(points->stage, access);
    if (run && run->count.value > 1) return (kn_quantity){sizeof(kn_stream)};
    return points->stage->accesses[access].strides[points->shape->unrolled_axis];
}

static kn_quantity lane_stride_of(const kn_points *points, const kn_access_form *form) {
    if (points->lanes == 1) return (kn_quantity){0};
    return form->sliver_lanes ? (kn_quantity){kn_size(form->dtype)}
                              : form->strides[points->shape->vector_axis];
}

static site site_of(kn_writer *w, const kn_points *points, int access) {
    const kn_access_form *form = &points->stage->accesses[access];
    return (site){
        .w = w,
        .access = form,
        .dtype = form->dtype == KERNA_BOOL ? KERNA_UINT8 : form->dtype,
        .address = kn_first_address(w, points, access),
        .lane_stride = lane_stride_of(points, form),
        .copy_stride = copy_stride_of(points, access),
        .size = kn_size(form->dtype),
        .lanes = points->lanes,
        .copies = points->copies,
        .packed = points->shape->is_packed && points->lanes > 1,
        .bypasses = points->bypasses && points->lanes == points->shape->lanes ? points->bypasses[access] : 0,
    };
}

static kn_ref moved(const site *s, kn_ref address, int count, kn_quantity stride) {
    kn_writer *w = s->w;
    if (!stride.is_parameter) return kn_address(w, address, kn_int64(w, (int64_t)count * stride.value));
    return kn_address(w, address, kn_int64_multiply(w, kn_int64(w, count), kn_quantity_value(w, stride)));
}

static kn_ref element(const site *s, kn_ref address, int index) {
    return moved(s, address, index, (kn_quantity){s->size});
}

/* Whether each row is contiguous, and the rows follow each other without a gap. */
static bool is_dense(const site *s) {
    return kn_is_fixed(s->copy_stride, s->size) && kn_is_fixed(s->lane_stride, (int64_t)s->size * s->copies);
}

/* Whether each row is contiguous and holds a chunk, and there are rows enough to transpose a square of
 * chunks. */
static bool fills_squares(const site *s) {
    int chunk = KN_CHUNK_BYTES / s->size;
    return kn_is_fixed(s->copy_stride, s->size) && s->copies >= chunk && s->lanes >= chunk;
}

static bool has_chunks(const site *s) {
    return fills_squares(s) && !kn_is_fixed(s->lane_stride, 0);
}

static kn_ref load_contiguous(const site *s, kn_ref address, int lanes) {
    return kn_pure(s->w,
                   (kn_node){KN_NODE_LOAD, s->dtype, lanes, .args = {address}, .name = s->access->name});
}

/* Loads every `step`th element. The last load moves back, to end at the last element that is wanted, and a
 * shuffle moves its lanes to where they would have been. For 4 lanes and a step of 2, the loads take the
 * elements 0 to 3 and 3 to 6. */
static kn_ref load_stepped(const site *s, kn_ref address, int step) {
    kn_ref vectors[KN_MAX_STEP];
    for (int i = 0; i < step - 1; i++)
        vectors[i] = load_contiguous(s, element(s, address, i * s->lanes), s->lanes);
    uint8_t table[KN_MAX_LANES];
    for (int i = 0; i < s->lanes; i++) table[i] = (uint8_t)KN_MIN(i + step - 1, s->lanes - 1);
    kn_ref last = load_contiguous(s, element(s, address, (step - 1) * (s->lanes - 1)), s->lanes);
    vectors[step - 1] = kn_shuffle_lanes(s->w, last, 0, table, s->lanes);
    kn_deinterleave(s->w, vectors, step);
    return vectors[0];
}

static kn_ref load_lanes(const site *s, kn_ref address) {
    if (kn_is_fixed(s->lane_stride, 0)) return load_contiguous(s, address, 1);
    if (kn_is_fixed(s->lane_stride, s->size)) return load_contiguous(s, address, s->lanes);
    if (kn_is_fixed(s->lane_stride, -s->size))
        return kn_reverse(s->w, load_contiguous(s, element(s, address, 1 - s->lanes), s->lanes));
    for (int step = 2; step <= KN_MAX_STEP && step <= s->lanes; step++) {
        if (kn_is_fixed(s->lane_stride, (int64_t)step * s->size)) return load_stepped(s, address, step);
    }
    kn_ref stride = kn_quantity_value(s->w, s->lane_stride);
    return kn_pure(s->w, (kn_node){KN_NODE_GATHER, s->dtype, s->lanes, .args = {address, stride},
                                   .name = s->access->name});
}

static kn_ref chunk_address(const site *s, int lane, int copy) {
    return element(s, s->rows ? s->rows[lane] : moved(s, s->address, lane, s->lane_stride), copy);
}

/* Loads a chunk of each row, and transposes squares of those. The last chunk of a row moves back to fit. */
static void load_chunks(const site *s, kn_ref *values) {
    int chunk = KN_CHUNK_BYTES / s->size;
    for (int next = 0; next < s->copies; next += chunk) {
        int copy = KN_MIN(next, s->copies - chunk);
        kn_ref square[KN_MAX_UNROLL];
        for (int row = 0; row < chunk; row++) {
            kn_ref pieces[KN_MAX_LANES];
            for (int lane = row; lane < s->lanes; lane += chunk)
                pieces[lane / chunk] = load_contiguous(s, chunk_address(s, lane, copy), chunk);
            square[row] = kn_concatenate(s->w, pieces, s->lanes / chunk);
        }
        kn_transpose_squares(s->w, square, chunk);
        for (int i = next; i < copy + chunk; i++) values[i] = square[i - copy];
    }
}

static void load_dense(const site *s, kn_ref *values) {
    for (int copy = 0; copy < s->copies; copy++)
        values[copy] = load_contiguous(s, element(s, s->address, copy * s->lanes), s->lanes);
}

static void load_copies(const site *s, kn_ref *values) {
    if (has_chunks(s)) {
        load_chunks(s, values);
    } else if (is_dense(s)) {
        load_dense(s, values);
        kn_deinterleave(s->w, values, s->copies);
    } else {
        for (int copy = 0; copy < s->copies; copy++)
            values[copy] = load_lanes(s, moved(s, s->address, copy, s->copy_stride));
    }
}

/* Turns one value for each copy into packed vectors. An operand that is the same in all lanes or all copies
 * only needs its elements repeated. */
static void pack(const site *s, kn_ref *values) {
    bool by_lane = !kn_is_fixed(s->lane_stride, 0), by_copy = !kn_is_fixed(s->copy_stride, 0);
    if (by_lane && by_copy) {
        kn_interleave(s->w, values, s->copies);
    } else if (by_lane || by_copy) {
        kn_ref sources[KN_MAX_UNROLL];
        memcpy(sources, values, (size_t)s->copies * sizeof *values);
        for (int copy = 0; copy < s->copies; copy++) {
            int picks[KN_MAX_LANES];
            for (int i = 0, flat = copy * s->lanes; i < s->lanes; i++, flat++)
                picks[i] = by_lane ? flat / s->copies : flat % s->copies;
            values[copy] = kn_pick_lanes(s->w, sources, picks, s->lanes);
        }
    }
}

static void load_pinned_copies(kn_writer *w, const kn_points *points, int access, kn_ref *values) {
    int axis = points->shape->unrolled_axis;
    kn_points row = *points;
    row.copies = 1;
    for (int copy = 0; copy < points->copies; copy++) {
        row.first[axis] = kn_int64_add(w, points->first[axis], kn_int64(w, copy));
        kn_load(w, &row, access, &values[copy]);
    }
}

void kn_load(kn_writer *w, const kn_points *points, int access, kn_ref *values) {
    if (points->copies > 1 && is_pinned(points, &points->stage->accesses[access])) {
        load_pinned_copies(w, points, access, values);
        return;
    }
    site s = site_of(w, points, access);
    if (s.packed && is_dense(&s)) {
        load_dense(&s, values);
    } else {
        load_copies(&s, values);
        if (s.packed) pack(&s, values);
    }
    for (int copy = 0; copy < s.copies; copy++) values[copy] = kn_cast(w, values[copy], s.access->dtype);
}

bool kn_load_picked_rows(kn_writer *w, const kn_points *points, int access, const kn_ref *rows,
                         kn_ref *values) {
    site s = site_of(w, points, access);
    if (!fills_squares(&s)) return false;
    s.rows = rows;
    load_chunks(&s, values);
    for (int copy = 0; copy < s.copies; copy++) values[copy] = kn_cast(w, values[copy], s.access->dtype);
    return true;
}

void kn_positions(kn_writer *w, const kn_points *points, int access, kn_ref *values) {
    site s = site_of(w, points, access);
    kerna_dtype dtype = s.access->dtype;
    for (int copy = 0; copy < s.copies; copy++) {
        kn_ref offset = kn_int64_multiply(w, kn_int64(w, copy), kn_quantity_value(w, s.copy_stride));
        values[copy] = kn_cast(w, kn_int64_add(w, s.address, offset), dtype);
        if (kn_is_fixed(s.lane_stride, 0)) continue;
        kn_ref stride = kn_splat(w, kn_cast(w, kn_quantity_value(w, s.lane_stride), dtype), s.lanes);
        kn_ref ramp =
            kn_operate(w, KN_OP_MULTIPLY, kn_pure(w, (kn_node){KN_NODE_RAMP, dtype, s.lanes}), stride);
        values[copy] = kn_operate(w, KN_OP_ADD, kn_splat(w, values[copy], s.lanes), ramp);
    }
    if (s.packed) pack(&s, values);
}

static void store_vector(const site *s, kn_ref address, kn_ref value) {
    kn_effect(s->w, (kn_node){KN_NODE_STORE, s->dtype, s->lanes, .args = {address, value, s->bypasses}});
}

static void store_lanes(const site *s, kn_ref address, kn_ref value) {
    if (s->lanes == 1 || kn_is_fixed(s->lane_stride, s->size)) {
        store_vector(s, address, value);
    } else if (kn_is_fixed(s->lane_stride, -s->size)) {
        kn_store_at(s->w, element(s, address, 1 - s->lanes), kn_reverse(s->w, value));
    } else {
        kn_ref stride = kn_quantity_value(s->w, s->lane_stride);
        kn_effect(s->w, (kn_node){KN_NODE_SCATTER, s->dtype, s->lanes, .args = {address, value, stride}});
    }
}

static void store_chunks(const site *s, const kn_ref *values) {
    int chunk = KN_CHUNK_BYTES / s->size;
    for (int next = 0; next < s->copies; next += chunk) {
        int copy = KN_MIN(next, s->copies - chunk);
        kn_ref square[KN_MAX_UNROLL];
        memcpy(square, values + copy, (size_t)chunk * sizeof *values);
        kn_transpose_squares(s->w, square, chunk);
        for (int first = 0; first < s->lanes; first += chunk) {
            for (int row = 0; row < chunk; row++)
                kn_store_at(s->w, chunk_address(s, first + row, copy),
                            kn_slice_lanes(s->w, square[row], first, chunk));
        }
    }
}

void kn_store(kn_writer *w, const kn_points *points, int access, const kn_ref *values) {
    site s = site_of(w, points, access);
    kn_ref vectors[KN_MAX_UNROLL] = {0};
    for (int copy = 0; copy < s.copies; copy++)
        vectors[copy] = kn_splat(w, kn_cast(w, values[copy], s.dtype), s.lanes);

    if (is_dense(&s) && (s.packed || !has_chunks(&s))) {
        if (!s.packed) kn_interleave(w, vectors, s.copies);
        for (int copy = 0; copy < s.copies; copy++)
            store_vector(&s, element(&s, s.address, copy * s.lanes), vectors[copy]);
        return;
    }
    if (s.packed) kn_deinterleave(w, vectors, s.copies);
    if (has_chunks(&s)) {
        store_chunks(&s, vectors);
        return;
    }
    for (int copy = 0; copy < s.copies; copy++)
        store_lanes(&s, moved(&s, s.address, copy, s.copy_stride), vectors[copy]);
}

bool kn_stores_whole_vectors(const kn_points *points, int access) {
    const kn_body_shape *shape = points->shape;
    const kn_access_form *form = &points->stage->accesses[access];
    int64_t size = kn_size(form->dtype);
    bool has_dense_copies =
        shape->copies == 1 || (shape->is_packed && kn_is_fixed(form->strides[shape->unrolled_axis], size));
    return has_dense_copies && kn_is_fixed(form->strides[shape->vector_axis], size * shape->copies) &&
           shape->lanes * size >= KN_CHUNK_BYTES;
}
