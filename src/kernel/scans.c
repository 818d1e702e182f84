/* A scan keeps the total of the points so far in scratch, in a wide or compensated dtype. Lanes that run
 * across the scanned axis each have a total of their own. Lanes that run along it share one, and first
 * combine with each other, as a tree. For four lanes of a sum:
 *
 *     a  b    c      d
 *     a  a+b  c      c+d
 *     a  a+b  a+b+c  a+b+c+d     and then the total is added to each
 */
#include "kernel/body.h"
#include "kernel/lanes.h"

typedef struct scan {
    kn_writer *w;
    const kn_result *result;
    kn_accumulator accumulator;
    bool is_along_lanes;
    kn_state empty_total;
    kn_ref addresses[2]; /* of the total's parts */
} scan;

/* Adding a negative zero changes nothing, not even the sign of a zero. */
static kn_ref identity_of(const scan *s, kerna_dtype dtype, int lanes) {
    bool adds_floats = s->result->reduction == KN_REDUCE_SUM && kn_is_float(dtype);
    return kn_literal(s->w, dtype, lanes,
                      adds_floats ? kn_negative_zero_bits(dtype)
                                  : kn_identity_bits(s->result->reduction, dtype));
}

static scan scan_of(const kn_body *body, const kn_iteration *iteration) {
    const kn_stage_form *stage = body->stage;
    scan s = {body->w, stage->results, kn_accumulator_of(stage->results, stage->terms),
              stage->axes[body->shape.vector_axis].reduced};
    kn_ref identity =
        identity_of(&s, s.accumulator.total_dtype, s.is_along_lanes ? 1 : iteration->points.lanes);
    s.empty_total = (kn_state){{identity, s.accumulator.is_compensated ? identity : 0}};
    for (int part = 0; part < 2; part++)
        s.addresses[part] = kn_total_address(body, iteration, part, s.accumulator.total_dtype);
    return s;
}

static void write_total(const scan *s, kn_state total) {
    for (int part = 0; part < 2 && total.parts[part]; part++)
        kn_store_at(s->w, s->addresses[part], total.parts[part]);
}

static kn_state read_total(const scan *s) {
    kn_state total = s->empty_total;
    for (int part = 0; part < 2 && total.parts[part]; part++)
        total.parts[part] = kn_read_back(s->w, s->addresses[part], s->accumulator.total_dtype,
                                         kn_lanes_at(s->w, total.parts[part]), "total");
    return total;
}

static kn_ref value_of(const scan *s, kn_state total) {
    return kn_cast(s->w, kn_settle(s->w, &s->accumulator, total).parts[0], s->accumulator.block_dtype);
}

static kn_ref combine(const scan *s, kn_ref earlier, kn_ref later) {
    return kn_operate(s->w, kn_combining_ops[s->result->reduction],
                      kn_splat(s->w, earlier, kn_lanes_at(s->w, later)), later);
}

/* At each level, the upper half of each group of lanes takes in the last lane of the lower half. */
static kn_ref scan_lanes(const scan *s, kn_ref values) {
    int lanes = kn_lanes_at(s->w, values);
    kn_ref identity = identity_of(s, s->accumulator.block_dtype, lanes);
    for (int half = 1; half < lanes; half *= 2) {
        uint8_t table[KN_MAX_LANES];
        for (int i = 0; i < lanes; i++) table[i] = (uint8_t)(i & half ? (i & -half) - 1 : lanes + i);
        values = combine(s, kn_shuffle_lanes(s->w, values, identity, table, lanes), values);
    }
    return values;
}

void kn_start_scan(const kn_body *body, const kn_iteration *iteration) {
    scan s = scan_of(body, iteration);
    write_total(&s, s.empty_total);
}

void kn_scan_step(const kn_body *body, const kn_iteration *iteration, kn_copies *values) {
    scan s = scan_of(body, iteration);
    int lanes = iteration->points.lanes;
    kn_ref step = kn_splat(s.w, values[s.result->term][0], lanes), running;
    kn_ref start = s.result->position == KN_NONE ? 0 : values[s.result->position][0];
    kn_state total = read_total(&s);
    if (s.is_along_lanes) {
        step = scan_lanes(&s, step);
        running = combine(&s, start ? combine(&s, start, value_of(&s, total)) : value_of(&s, total), step);
        total =
            kn_add_block(s.w, &s.accumulator, total, (kn_state){{kn_slice_lanes(s.w, step, lanes - 1, 1)}});
    } else {
        total = kn_add_block(s.w, &s.accumulator, total, (kn_state){{step}});
        running = start ? combine(&s, start, value_of(&s, total)) : value_of(&s, total);
    }
    write_total(&s, total);
    kn_store(s.w, &iteration->points, s.result->access, &running);
}
