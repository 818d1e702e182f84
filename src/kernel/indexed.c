/* An index is a scalar if it is the same in every lane, as when lanes run along a picked row. It then only
 * moves the address. An index that has lanes needs a gather, and a store goes lane by lane. */
#include "kernel/indexed.h"

#include "kernel/lanes.h"

static kn_ref lane_of(kn_writer *w, kn_ref value, int lane) {
    return kn_lanes_at(w, value) == 1 ? value : kn_slice_lanes(w, value, lane, 1);
}

static kn_ref moved(kn_writer *w, kn_ref address, kn_ref index, kn_quantity stride) {
    return kn_address(w, address,
                      kn_int64_multiply(w, kn_cast(w, index, KERNA_INT64), kn_quantity_value(w, stride)));
}

/* Moves an address by the indices that are the same in every lane. Returns how many are not. */
static int add_scalar_indices(kn_writer *w, const kn_access_form *access, kn_indices indices,
                              kn_ref *address) {
    int left = 0;
    for (int i = 0; i < access->index_count; i++) {
        if (kn_lanes_at(w, indices.values[i]) > 1)
            left++;
        else
            *address = moved(w, *address, indices.values[i], access->index_strides[i]);
    }
    return left;
}

static kn_quantity lane_stride(const kn_points *points, const kn_access_form *access) {
    return points->lanes > 1 ? access->strides[points->shape->vector_axis] : (kn_quantity){0};
}

static kn_ref copy_address(kn_writer *w, const kn_points *points, int access, int copy) {
    kn_ref address = kn_first_address(w, points, access);
    const kn_quantity *strides = points->stage->accesses[access].strides;
    return copy ? moved(w, address, kn_int64(w, copy), strides[points->shape->unrolled_axis]) : address;
}

static kn_ref lane_address(kn_writer *w, const kn_points *points, int access, kn_indices indices, int lane) {
    const kn_access_form *form = &points->stage->accesses[access];
    kn_ref address = copy_address(w, points, access, indices.copy);
    for (int i = 0; i < form->index_count; i++)
        address = moved(w, address, lane_of(w, indices.values[i], lane), form->index_strides[i]);
    return moved(w, address, kn_int64(w, lane), lane_stride(points, form));
}

static kn_ref scaled(kn_writer *w, kn_ref indices, kn_quantity stride) {
    kn_ref wide = kn_cast(w, indices, KERNA_INT64);
    return kn_operate(w, KN_OP_MULTIPLY, wide,
                      kn_splat(w, kn_quantity_value(w, stride), kn_lanes_at(w, wide)));
}

kn_ref kn_load_indexed(kn_writer *w, const kn_points *points, int access, kn_indices indices) {
    const kn_access_form *form = &points->stage->accesses[access];
    kn_ref address = copy_address(w, points, access, indices.copy);
    kn_quantity stride = lane_stride(points, form);
    int vector_indices = add_scalar_indices(w, form, indices, &address);
    kn_node node = {KN_NODE_LOAD, form->dtype, points->lanes, .args = {address}, .name = form->name};
    if (vector_indices == 0 && kn_is_fixed(stride, 0)) {
        node.lanes = 1;
    } else if (vector_indices == 0 && !kn_is_fixed(stride, kn_size(form->dtype))) {
        node.kind = KN_NODE_GATHER;
        node.args[1] = kn_quantity_value(w, stride);
    } else if (vector_indices == 1 && kn_is_fixed(stride, 0)) {
        int which = kn_lanes_at(w, indices.values[0]) > 1 ? 0 : 1;
        node.kind = KN_NODE_INDEXED;
        node.args[1] = indices.values[which];
        node.args[2] = kn_quantity_value(w, form->index_strides[which]);
    } else if (vector_indices) {
        /* Each lane gets an offset in bytes. It may be negative: it has 64 bits. */
        kn_ref offsets = scaled(w, kn_pure(w, (kn_node){KN_NODE_RAMP, KERNA_INT64, points->lanes}), stride);
        for (int i = 0; i < form->index_count; i++) {
            if (kn_lanes_at(w, indices.values[i]) > 1)
                offsets =
                    kn_operate(w, KN_OP_ADD, offsets, scaled(w, indices.values[i], form->index_strides[i]));
        }
        node.kind = KN_NODE_INDEXED;
        node.args[1] = offsets;
        node.args[2] = kn_int64(w, 1);
    }
    if (node.kind == KN_NODE_INDEXED && form->may_gather)
        node.args[3] = kn_cast(w, w->tactics[KN_TACTIC_GATHERS], KERNA_BOOL);
    return kn_pure(w, node);
}

bool kn_load_indexed_rows(kn_writer *w, const kn_points *points, int access, kn_indices indices,
                          kn_ref *values) {
    kn_ref rows[KN_MAX_LANES], unused = kn_first_address(w, points, access);
    if (add_scalar_indices(w, &points->stage->accesses[access], indices, &unused) == 0) return false;
    for (int lane = 0; lane < points->lanes; lane++)
        rows[lane] = lane_address(w, points, access, indices, lane);
    return kn_load_picked_rows(w, points, access, rows, values);
}

/* A row may start anywhere in a cache line, so its last byte is prefetched too. */
void kn_prefetch_indexed(kn_writer *w, const kn_points *points, int access, kn_indices indices) {
    const kn_access_form *form = &points->stage->accesses[access];
    int last = form->prefetch.bytes - 1, lanes = 1;
    for (int i = 0; i < form->index_count; i++) lanes = KN_MAX(lanes, kn_lanes_at(w, indices.values[i]));
    if (form->prefetch.row_axis == points->shape->unrolled_axis) indices.copy = 0;
    kn_refs lines = {0};
    for (int lane = 0; lane < lanes; lane++) {
        kn_ref address = lane_address(w, points, access, indices, lane);
        for (int offset = 0; offset < last + KN_LINE_BYTES; offset += KN_LINE_BYTES)
            KN_PUSH(w->arena, lines, kn_address(w, address, kn_int64(w, KN_MIN(offset, last))));
    }
    kn_prefetch_at(w, lines, KN_TACTIC_PICKS);
}

/* The sum, and what it has lost of the value. That is exact unless the value is the larger, and then it is
 * off by half an eps of the value, which the bound for sums allows. */
static kn_state sum_and_loss(kn_writer *w, kn_ref total, kn_ref value) {
    kn_ref sum = kn_operate(w, KN_OP_ADD, total, value);
    return (kn_state){{sum, kn_operate(w, KN_OP_SUBTRACT, value, kn_operate(w, KN_OP_SUBTRACT, sum, total))}};
}

void kn_accumulate_at(kn_writer *w, const kn_accumulator *a, kn_ref address, kn_ref errors, kn_ref value) {
    int lanes = kn_lanes_at(w, value);
    kn_state total = {{kn_read_back(w, address, a->total_dtype, lanes, "total")}};
    if (errors) {
        kn_ref lost = kn_read_back(w, errors, a->total_dtype, lanes, "total");
        total = sum_and_loss(w, total.parts[0], kn_cast(w, value, a->total_dtype));
        total.parts[1] = kn_operate(w, KN_OP_ADD, lost, total.parts[1]);
        kn_store_at(w, errors, kn_finite_error(w, total));
    } else if (a->reduction == KN_REDUCE_GAP) { /* the total is the first number that has not come yet */
        kn_ref fills = kn_cast(w, kn_operate(w, KN_OP_EQUAL, total.parts[0], value), a->total_dtype);
        total.parts[0] = kn_operate(w, KN_OP_ADD, total.parts[0], fills);
    } else {
        total = kn_add_block(w, a, total, (kn_state){{value}});
    }
    kn_store_at(w, address, total.parts[0]);
}

/* The same for one value, with the total and its errors as the two lanes of a vector. */
static void add_to_pair(kn_writer *w, kn_ref address, kn_ref value) {
    kn_ref zero = kn_literal(w, KERNA_FLOAT64, 1, 0),
           pair = kn_read_back(w, address, KERNA_FLOAT64, 2, "total");
    kn_state sum =
        sum_and_loss(w, pair, kn_concatenate(w, (kn_ref[]){kn_cast(w, value, KERNA_FLOAT64), zero}, 2));
    kn_ref loss = kn_shuffle_lanes(w, sum.parts[1], kn_splat(w, zero, 2), (uint8_t[]){2, 0}, 2);
    kn_store_at(w, address, kn_operate(w, KN_OP_ADD, sum.parts[0], loss));
}

/* What the last addition to the same place has lost joins the value, and this one's loss takes its place. */
static void add_with_carry(kn_writer *w, kn_ref address, kn_ref errors, kn_ref value, kn_ref has_last_key) {
    kerna_dtype dtype = kn_dtype_at(w, value);
    int lanes = kn_lanes_at(w, value);
    kn_ref zero = kn_literal(w, dtype, lanes, kn_negative_zero_bits(dtype));
    kn_ref carried =
        kn_where(w, kn_splat(w, has_last_key, lanes), kn_read_back(w, errors, dtype, lanes, "errors"), zero);
    kn_state sum = kn_two_sum(w, kn_read_back(w, address, dtype, lanes, "total"),
                              kn_operate(w, KN_OP_ADD, value, carried));
    kn_store_at(w, address, sum.parts[0]);
    kn_store_at(w, errors, kn_finite_error(w, sum));
}

/* Some lanes of a step, whose places are neighbours from that of `first_lane` on */
typedef struct delivery {
    int first_lane;
    kn_ref value, has_last_key;
} delivery;

static void put(kn_writer *w, const kn_points *points, const kn_result *result, kn_indices indices,
                delivery d) {
    kn_ref address = lane_address(w, points, result->access, indices, d.first_lane);
    if (!result->accumulates) {
        kn_store_at(w, address, d.value);
        return;
    }
    if (result->has_adjacent_errors) {
        add_to_pair(w, address, d.value);
        return;
    }
    kn_accumulator a = kn_accumulator_of(result, points->stage->terms);
    kn_ref errors = result->best_access == KN_NONE
                        ? 0
                        : lane_address(w, points, result->best_access, indices, d.first_lane);
    if (d.has_last_key)
        add_with_carry(w, address, errors, d.value, d.has_last_key);
    else
        kn_accumulate_at(w, &a, address, errors, d.value);
}

void kn_store_indexed(kn_writer *w, const kn_points *points, const kn_result *result, kn_indices indices,
                      kn_ref value, kn_ref has_last_key) {
    const kn_access_form *form = &points->stage->accesses[result->access];
    kn_ref unused = kn_first_address(w, points, result->access);
    if (add_scalar_indices(w, form, indices, &unused) == 0 &&
        kn_is_fixed(lane_stride(points, form), kn_size(form->dtype))) {
        put(w, points, result, indices, (delivery){0, kn_splat(w, value, points->lanes), has_last_key});
        return;
    }
    for (int lane = 0; lane < points->lanes; lane++)
        put(w, points, result, indices,
            (delivery){lane, lane_of(w, value, lane), has_last_key ? lane_of(w, has_last_key, lane) : 0});
}

kn_ref kn_call_outside(kn_writer *w, const kn_term *term, kn_ref pointer, kn_ref a, kn_ref b) {
    int lanes = KN_MAX(kn_lanes_at(w, a), kn_lanes_at(w, b));
    return kn_pure(w, (kn_node){KN_NODE_CALL, KERNA_INT64, lanes,
                                .args = {pointer, kn_splat(w, a, lanes), kn_splat(w, b, lanes)},
                                .number = (int64_t)term->bits});
}
