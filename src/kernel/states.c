/* Keeps the states of a stage's reductions: the blocks in registers, and the totals in scratch. Each lane has
 * a state of its own. If the lanes run along a reduced axis, they are *folded* into fewer on the way from a
 * block to a total, and into one on the way to the result. */
#include "kernel/body.h"
#include "kernel/lanes.h"

/* One result in one kept group */
typedef struct reduction {
    kn_body *body;
    const kn_iteration *iteration;
    const kn_result *result;
    kn_accumulator accumulator;
    int kept_group;
    kn_state *states; /* one for each kept copy */
} reduction;

static reduction reduction_of(kn_body *body, const kn_iteration *iteration, int result, int kept_group) {
    const kn_result *own = &body->stage->results[result];
    kn_state *states =
        body->states + (ptrdiff_t)(result * body->kept_groups + kept_group) * body->kept_copies;
    kn_accumulator accumulator = kn_accumulator_of(own, body->stage->terms);
    const kn_staging_form *totals = kn_staging_of_kind(body->stage, KN_STAGING_TOTALS);
    if (totals && totals->is_narrow) {
        accumulator.total_dtype = accumulator.block_dtype;
        accumulator.is_compensated = false;
    }
    return (reduction){body, iteration, own, accumulator, kept_group, states};
}

static void for_each_reduction(kn_body *body, const kn_iteration *iteration,
                               void (*visit)(const reduction *)) {
    for (int i = 0; i < body->stage->result_count; i++) {
        for (int group = 0; body->stage->results[i].reduces && group < body->kept_groups; group++) {
            reduction r = reduction_of(body, iteration, i, group);
            visit(&r);
        }
    }
}

static bool folds_lanes(const kn_body *body) {
    return body->shape.vector_axis != KN_NONE && body->stage->axes[body->shape.vector_axis].reduced;
}

/* Blocks */

/* Whether the grouping of its points decides how it rounds. */
static bool rounds(const reduction *r) {
    return kn_is_float(r->accumulator.block_dtype) && kn_counts_repeats(r->accumulator.reduction);
}

static int chain_count(const reduction *r) {
    return r->body->chain_stride && rounds(r) ? KN_CHAINS : 1;
}

static kn_state *chain_of(const reduction *r, int kept_copy, int chain) {
    return &r->states[(size_t)kept_copy + (size_t)chain * r->body->chain_stride];
}

static void start_block(const reduction *r) {
    int lanes = folds_lanes(r->body) ? r->body->shape.lanes : r->iteration->points.lanes;
    for (int i = 0; i < r->body->kept_copies; i++) {
        for (int chain = 0; chain < chain_count(r); chain++)
            *chain_of(r, i, chain) = kn_empty_block(r->body->w, &r->accumulator, lanes);
    }
}

/* In a tail: the lanes of one copy whose points have not been counted before, and belong to this row. */
static kn_ref counted_lanes(const kn_body *body, const kn_iteration *iteration, int copy, int lanes) {
    const kn_body_shape *shape = &body->shape;
    kn_ref points = kn_pure(body->w, (kn_node){KN_NODE_RAMP, KERNA_INT32, lanes});
    if (shape->is_packed) {
        int picks[KN_MAX_LANES];
        for (int i = 0; i < shape->lanes; i++) picks[i] = (copy * shape->lanes + i) / shape->copies;
        points = kn_pick_lanes(body->w, &points, picks, shape->lanes);
    }
    kn_ref bound = iteration->lanes_in_row ? iteration->lanes_in_row : iteration->first_fresh;
    bound = kn_splat(body->w, kn_cast(body->w, bound, KERNA_INT32), lanes);
    return iteration->lanes_in_row ? kn_operate(body->w, KN_OP_LESS, points, bound)
                                   : kn_operate(body->w, KN_OP_LESS_EQUAL, bound, points);
}

/* The lanes of a step that count, or no node if all do. */
static kn_ref tail_mask(const reduction *r, int copy) {
    bool has_repeats = r->iteration->first_fresh && kn_counts_repeats(r->accumulator.reduction);
    bool has_next_rows = r->iteration->lanes_in_row && folds_lanes(r->body);
    if (!has_repeats && !has_next_rows) return 0;
    return counted_lanes(r->body, r->iteration, copy, kn_lanes_at(r->body->w, r->states[0].parts[0]));
}

/* What joins a state: a point, or several that have been combined */
typedef struct addend {
    kn_state state;
    kn_ref factors[2]; /* if it is one product that is summed */
} addend;

static addend addend_of_point(const reduction *r, kn_copies *values, int copy) {
    kn_writer *w = r->body->w;
    int lanes = kn_lanes_at(w, r->states[0].parts[0]), position = r->result->position;
    kn_ref companion = position == KN_NONE ? 0 : kn_splat(w, values[position][copy], lanes);
    addend point = {
        kn_enter_point(w, &r->accumulator, kn_splat(w, values[r->result->term][copy], lanes), companion)};
    if (!r->body->uses_vnni && !kn_sums_products(r->result, r->body->stage->terms)) return point;
    const kn_term *product = &r->body->stage->terms[r->result->term];
    for (int i = 0; i < 2; i++) point.factors[i] = kn_splat(w, values[product->args[i]][copy], lanes);
    return point;
}

/* Joins the lanes of an addend that `mask` allows. */
static kn_state join(const reduction *r, kn_state state, addend later, kn_ref mask, bool is_ordered) {
    kn_writer *w = r->body->w;
    const kn_accumulator *a = &r->accumulator;
    int lanes = kn_lanes_at(w, state.parts[0]);
    if (later.factors[0]) {
        kn_node_kind kind = r->body->uses_vnni ? KN_NODE_VNNI : KN_NODE_MULTIPLY_ADD;
        kn_ref sum =
            kn_pure(w, (kn_node){kind, a->block_dtype, lanes, r->body->stage->terms[r->result->term].op,
                                 .args = {later.factors[0], later.factors[1], state.parts[0]}});
        return (kn_state){{mask ? kn_where(w, mask, sum, state.parts[0]) : sum}};
    }
    for (int part = 0; mask && part < (a->has_exponent ? 2 : 1); part++)
        later.state.parts[part] =
            kn_where(w, mask, later.state.parts[part], kn_empty_block(w, a, lanes).parts[part]);
    return kn_combine(w, a, state, later.state, is_ordered);
}

/* Chains that lie half their number apart meet first, so it does not matter which is the first. */
static kn_state combine_chains(const reduction *r, kn_state *chains, int count) {
    for (int half = KN_CHAINS / 2; half > 0; half /= 2) {
        for (int i = 0; i < half && i + half < count; i++)
            chains[i] = kn_combine(r->body->w, &r->accumulator, chains[i], chains[i + half], false);
    }
    return chains[0];
}

/* Combines points along reduced axes, which are in rising order: in pairs, or in chains, where point i joins
 * chain i % KN_CHAINS. */
static kn_state combine_points(const reduction *r, const addend *points, int count, bool is_ordered) {
    kn_state states[KN_MAX_UNROLL] = {0};
    for (int i = 0; i < count; i++) states[i] = points[i].state;
    if (kn_staging_of_kind(r->body->stage, KN_STAGING_BLOCK)->has_chains && rounds(r)) {
        for (int i = KN_CHAINS; i < count; i++)
            states[i % KN_CHAINS] = join(r, states[i % KN_CHAINS], points[i], 0, false);
        return combine_chains(r, states, count);
    }
    for (int gap = 1; gap < count; gap *= 2) {
        for (int i = 0; i + gap < count; i += 2 * gap)
            states[i] = kn_combine(r->body->w, &r->accumulator, states[i], states[i + gap], is_ordered);
    }
    return states[0];
}

/* The first chain takes the step, and then becomes the last. */
static void add_step(const reduction *r, int kept_copy, addend step, bool is_ordered) {
    kn_state taken = join(r, *chain_of(r, kept_copy, 0), step, tail_mask(r, kept_copy), is_ordered);
    int last = chain_count(r) - 1;
    for (int chain = 0; chain < last; chain++)
        *chain_of(r, kept_copy, chain) = *chain_of(r, kept_copy, chain + 1);
    *chain_of(r, kept_copy, last) = taken;
}

static void join_chains(const reduction *r) {
    for (int i = 0; i < r->body->kept_copies; i++) {
        kn_state chains[KN_CHAINS];
        for (int chain = 0; chain < chain_count(r); chain++) chains[chain] = *chain_of(r, i, chain);
        r->states[i] = combine_chains(r, chains, chain_count(r));
    }
}

/* The body's points combine with each other, and only then with the block. */
void kn_accumulate(kn_body *body, const kn_iteration *iteration, int result, int kept_group,
                   kn_copies *const *values) {
    reduction r = reduction_of(body, iteration, result, kept_group);
    bool is_ordered = kn_staging_of_kind(body->stage, KN_STAGING_BLOCK)->is_ordered;
    for (int kept = 0; kept < body->kept_copies; kept++) {
        addend points[KN_MAX_UNROLL] = {0};
        int count = 0;
        for (int group = 0; group < body->reduced_groups; group++) {
            for (int copy = kept; copy < body->shape.copies; copy += body->kept_copies)
                points[count++] = addend_of_point(&r, values[group], copy);
        }
        addend step = count == 1 ? points[0] : (addend){combine_points(&r, points, count, is_ordered)};
        add_step(&r, kept, step, is_ordered);
    }
}

/* Fills a state up to `lanes` with those of an empty one. */
static kn_state widen(const reduction *r, kn_state state, int lanes) {
    kn_writer *w = r->body->w;
    int own_lanes = kn_lanes_at(w, state.parts[0]);
    kn_state empty = kn_empty_block(w, &r->accumulator, own_lanes);
    for (int part = 0; part < 2 && state.parts[part]; part++) {
        kn_ref pieces[KN_MAX_LANES] = {state.parts[part]};
        for (int i = 1; i < lanes / own_lanes; i++) pieces[i] = empty.parts[part];
        state.parts[part] = kn_concatenate(w, pieces, lanes / own_lanes);
    }
    return state;
}

/* Gives the blocks the iteration's lanes. */
static void resize_block(const reduction *r) {
    int lanes = r->iteration->points.lanes;
    for (kn_state *state = r->states; state < r->states + r->body->kept_copies; state++) {
        bool is_narrower = kn_lanes_at(r->body->w, state->parts[0]) < lanes;
        *state = is_narrower ? widen(r, *state, lanes) : kn_fold(r->body->w, &r->accumulator, *state, lanes);
    }
}

/* Gives each copy of packed states its own vector. */
static void unpack(const reduction *r) {
    int count = r->body->kept_copies;
    for (int part = 0; part < 2 && r->states[0].parts[part]; part++) {
        kn_copies vectors = {0};
        for (int i = 0; i < count; i++) vectors[i] = r->states[i].parts[part];
        kn_deinterleave(r->body->w, vectors, count);
        for (int i = 0; i < count; i++) r->states[i].parts[part] = vectors[i];
    }
}

/* Stores the outcome. But a split reduction stores both parts of its state, for the stage that merges
 * them. */
static void store_states(const reduction *r) {
    const kn_body *body = r->body;
    if (body->shape.is_packed) unpack(r);
    kn_points points = kn_points_of_group(body, r->iteration->points, r->kept_group, 0);
    if (folds_lanes(body)) points.lanes = 1;
    points.copies = body->kept_copies;
    bool hands_on_state = r->result->best_access != KN_NONE;
    kn_copies values, stored;
    for (int i = 0; i < body->kept_copies; i++) {
        kn_state state = kn_fold(body->w, &r->accumulator, r->states[i], points.lanes);
        values[i] = state.parts[0];
        stored[i] = hands_on_state ? state.parts[1] : kn_outcome(body->w, &r->accumulator, state);
    }
    kn_store(body->w, &points, r->result->access, stored);
    if (hands_on_state) kn_store(body->w, &points, r->result->best_access, values);
}

/* Totals. Each of a state's two parts has an array of its own, with an element for each slot. The arrays
 * follow the order of the states, and each has room for elements of 8 bytes, whatever its dtype. */

static kn_state empty_total(const reduction *r) {
    const kn_body_shape *shape = &r->body->shape;
    int lanes =
        folds_lanes(r->body) ? kn_total_lanes(shape->lanes, shape->is_packed) : r->iteration->points.lanes;
    return kn_empty_total(r->body->w, &r->accumulator, lanes);
}

kn_ref kn_total_address(const kn_body *body, const kn_iteration *iteration, int64_t array_number,
                        kerna_dtype dtype) {
    kn_writer *w = body->w;
    const kn_staging_form *totals = kn_staging_of_kind(body->stage, KN_STAGING_TOTALS);
    kn_ref scratch = kn_pure(w, (kn_node){KN_NODE_SCRATCH, .lanes = 1});
    kn_ref before = kn_int64_multiply(w, kn_quantity_value(w, totals->count),
                                      kn_int64(w, array_number * (int64_t)sizeof(int64_t)));
    kn_ref array = kn_address(w, scratch, kn_int64_add(w, kn_quantity_value(w, totals->offset), before));
    return kn_address(w, kn_named(w, array, "totals"),
                      kn_int64_multiply(w, iteration->slot, kn_int64(w, kn_size(dtype))));
}

static kn_ref total_address(const reduction *r, int copy, int part, kerna_dtype dtype) {
    return kn_total_address(r->body, r->iteration, 2 * (r->states + copy - r->body->states) + part, dtype);
}

static kn_state read_total(const reduction *r, int copy) {
    kn_writer *w = r->body->w;
    kn_state total = empty_total(r);
    for (int part = 0; part < 2 && total.parts[part]; part++) {
        kerna_dtype dtype = kn_dtype_at(w, total.parts[part]);
        kn_ref address = total_address(r, copy, part, dtype);
        total.parts[part] = kn_read_back(w, address, dtype, kn_lanes_at(w, total.parts[part]), "total");
    }
    return total;
}

static void write_total(const reduction *r, int copy, kn_state total) {
    kn_writer *w = r->body->w;
    for (int part = 0; part < 2 && total.parts[part]; part++) {
        kn_ref value = total.parts[part];
        kn_store_at(w, total_address(r, copy, part, kn_dtype_at(w, value)), value);
    }
}

static void clear_total(const reduction *r) {
    for (int copy = 0; copy < r->body->kept_copies; copy++) write_total(r, copy, empty_total(r));
}

static void add_to_total(const reduction *r) {
    kn_writer *w = r->body->w;
    for (int copy = 0; copy < r->body->kept_copies; copy++) {
        kn_state total = read_total(r, copy);
        kn_state block = kn_fold(w, &r->accumulator, r->states[copy], kn_lanes_at(w, total.parts[0]));
        write_total(r, copy, kn_add_block(w, &r->accumulator, total, block));
    }
}

/* Reads the totals into the states, which no block may be using. */
static void take_total(const reduction *r) {
    for (int copy = 0; copy < r->body->kept_copies; copy++)
        r->states[copy] = kn_settle(r->body->w, &r->accumulator, read_total(r, copy));
}

static void store_total(const reduction *r) {
    take_total(r);
    store_states(r);
}

void kn_start_blocks(kn_body *body, const kn_iteration *iteration) {
    for_each_reduction(body, iteration, start_block);
}

void kn_add_earlier_blocks(kn_body *body, const kn_state *earlier) {
    size_t states_each = (size_t)body->kept_groups * body->kept_copies;
    for (size_t i = 0; i < body->state_count; i++) {
        const kn_result *result = &body->stage->results[i / states_each % (size_t)body->stage->result_count];
        if (!result->reduces || !earlier[i].parts[0]) continue;
        kn_accumulator accumulator = kn_accumulator_of(result, body->stage->terms);
        body->states[i] = kn_combine(body->w, &accumulator, earlier[i], body->states[i], false);
    }
}

void kn_end_blocks(kn_body *body, const kn_iteration *iteration) {
    for_each_reduction(body, iteration, join_chains);
}

void kn_resize_blocks(kn_body *body, const kn_iteration *iteration, int lanes) {
    kn_iteration resized = *iteration;
    resized.points.lanes = lanes;
    for_each_reduction(body, &resized, resize_block);
}

void kn_store_blocks(kn_body *body, const kn_iteration *iteration) {
    for_each_reduction(body, iteration, store_states);
}

void kn_clear_totals(kn_body *body, const kn_iteration *iteration) {
    for_each_reduction(body, iteration, clear_total);
}

void kn_add_to_totals(kn_body *body, const kn_iteration *iteration) {
    for_each_reduction(body, iteration, add_to_total);
}

void kn_store_totals(kn_body *body, const kn_iteration *iteration) {
    for_each_reduction(body, iteration, store_total);
}

void kn_merge_totals(kn_body *body, const kn_iteration *iteration, kn_ref slots_back) {
    kn_iteration earlier = *iteration;
    earlier.slot = kn_int64_subtract(body->w, iteration->slot, slots_back);
    for_each_reduction(body, iteration, take_total);
    for_each_reduction(body, &earlier, add_to_total);
}

/* Stopping early */

/* Where the lanes run along a reduced axis, one settled lane settles them all. Packed lanes never stop early.
 */
kn_ref kn_blocks_are_settled(kn_body *body) {
    kn_writer *w = body->w;
    size_t states_each = (size_t)body->kept_groups * body->kept_copies;
    kn_ref all = 0;
    for (size_t i = 0; i < body->state_count; i++) {
        kn_ref lanes = body->states[i].parts[0];
        if (body->stage->results[i / states_each].reduction == KN_REDUCE_ALL)
            lanes = kn_operate(w, KN_OP_INVERT, lanes, 0);
        kn_ref own = folds_lanes(body) ? kn_any_lane(w, lanes) : kn_every_lane(w, lanes);
        all = all ? kn_operate(w, KN_OP_AND, all, own) : own;
    }
    return all;
}

kn_ref kn_totals_are_open(kn_body *body, const kn_iteration *iteration) {
    for_each_reduction(body, iteration, take_total);
    return kn_operate(body->w, KN_OP_INVERT, kn_blocks_are_settled(body), 0);
}
