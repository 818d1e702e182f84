/* Chooses the axis of a product's lanes, their number, and which factors are packed. It counts rough cycles
 * for each way, and takes the cheapest. That gives, for example:
 *
 *     large a @ b                lanes along the result's rows, with b packed
 *     a few rows of x @ w        the same, with w read where it lies
 *     a few rows of x @ w.T      lanes along the depth, along which both are contiguous
 *     32 rows of x @ w.T         lanes along the rows of x, so that only the small operand is packed
 *     x.T @ x with 20 columns    narrow lanes that fit 20, and nothing packed
 */
#include "fuse/measure.h"
#include "fuse/product.h"

#include <math.h>

typedef struct chooser {
    const kn_machine *machine;
    const kn_thresholds *thresholds;
    const kn_stage *stage;
    bool may_pack;
    int register_lanes, depth_axis;
    double depth;
    /* Of the way in hand */
    const kn_factor_facts *factors[KN_FACTOR_COUNT];
    uint64_t own_axes[KN_FACTOR_COUNT]; /* the rows and the columns */
    kn_product_choice best;
} chooser;

static double extent_of(const kn_stage *stage, uint64_t axes) {
    double extent = 1;
    for (; axes; axes &= axes - 1) extent *= (double)stage->axes[__builtin_ctzll(axes)].extent;
    return extent;
}

static bool is_contiguous(const kn_access *access, int axis) {
    return !access->buffer || llabs(access->strides[axis]) <= kn_size(access->dtype);
}

/* Whether a walk along the depth stays within few pages, and uses all of the cache's sets. */
static bool lies_close(const chooser *c, const kn_factor_facts *factor) {
    double stride = (double)llabs(factor->main->strides[c->depth_axis]);
    return stride <= (double)c->thresholds->close_stride_bytes ||
           stride * c->depth <= (double)c->thresholds->close_span_bytes ||
           c->depth <= 2 * (double)c->thresholds->streamed_depth;
}

/* Whether a few rows take up so many lines that they do not stay in the first cache. */
static bool takes_line_each_step(const chooser *c, const kn_factor_facts *factor) {
    return llabs(factor->main->strides[c->depth_axis]) >= 2 * KN_LINE_BYTES &&
           c->depth * KN_LINE_BYTES > (double)c->thresholds->close_span_bytes / 2;
}

/* For a copy whose vectors run along `axis`. A small product would gain less than the stage costs. */
static double packing_cycles(const chooser *c, const kn_factor_facts *factor, int axis) {
    const double copied_register = 2, transposed_element = 0.5, start = 40;
    double elements = extent_of(c->stage, factor->axes), registers = elements / c->register_lanes;
    double moving =
        is_contiguous(factor->main, axis) ? registers * copied_register : elements * transposed_element;
    return start + moving + registers * factor->cost / 2;
}

/* Takes the cheaper of packing a factor and reading it in place, and adds that to the way's cycles. */
static void settle_factor(const chooser *c, kn_product_choice *way, enum kn_factor which, double in_place,
                          int packed_axis) {
    const kn_factor_facts *factor = c->factors[which];
    bool is_heavy = factor->is_irregular || factor->cost > c->thresholds->light_cost;
    bool is_small = kn_point_count(c->stage) < c->thresholds->packed_points;
    double packed = packing_cycles(c, factor, packed_axis);
    way->packs[which] = c->may_pack && (is_heavy || (packed < in_place && !is_small));
    way->cycles += way->packs[which] ? packed : in_place;
}

/* How many blocks cover the kept axes, if a block takes `columns` points of `column_axis`. */
static double block_count(const chooser *c, int rows, int column_axis, int columns) {
    double row_extent = extent_of(c->stage, c->own_axes[KN_ROW_FACTOR]);
    double column_extent = (double)c->stage->axes[column_axis].extent;
    double others = (double)kn_point_count(c->stage) / c->depth / row_extent / column_extent;
    return others * ceil(row_extent / rows) * ceil(column_extent / columns);
}

/* As many rows as fit, in blocks of about equal height. */
static kn_register_block block_with(const chooser *c, int vector_axis, int registers) {
    double extent = extent_of(c->stage, c->own_axes[KN_ROW_FACTOR]);
    double blocks = ceil(extent / kn_most_block_rows(c->machine, registers, vector_axis == c->depth_axis));
    return (kn_register_block){(int)ceil(extent / blocks), registers};
}

/* An earlier way wins a near tie, so that extents which vary seldom change the choice. */
static void consider(chooser *c, kn_product_choice way) {
    const double margin = 0.97;
    if (way.cycles < c->best.cycles * margin) c->best = way;
}

static const double block_start_cycles = 8;

static void try_lanes_along_columns(chooser *c, kn_product_choice way) {
    const double far_load_cycles = 4, line_load_cycles = 0.5;
    const kn_factor_facts *rows = c->factors[KN_ROW_FACTOR], *columns = c->factors[KN_COLUMN_FACTOR];
    kn_register_block block = block_with(c, way.vector_axis, KN_MAX(way.lanes / c->register_lanes, 1));
    double blocks = block_count(c, block.rows, way.vector_axis, way.lanes), steps = blocks * c->depth;
    const kn_access *store = &c->stage->accesses.items[c->stage->results.items[0].access];
    double stores = block.rows * (is_contiguous(store, way.vector_axis) ? block.registers : way.lanes * 0.75);
    way.cycles = steps * kn_step_cycles(block) + blocks * (block_start_cycles + stores);

    double row_step = block.rows * block.registers * rows->cost / 2.0;
    if (!lies_close(c, rows))
        row_step += far_load_cycles;
    else if (takes_line_each_step(c, rows))
        row_step += line_load_cycles;
    settle_factor(c, &way, KN_ROW_FACTOR, steps * row_step, c->depth_axis);

    double column_step = block.registers * columns->cost / 2.0;
    if (!is_contiguous(columns->main, way.vector_axis)) column_step += way.lanes;
    if (!lies_close(c, columns)) {
        bool is_reread = extent_of(c->stage, c->own_axes[KN_ROW_FACTOR]) > 2 * block.rows;
        column_step += is_reread ? far_load_cycles : 0;
        column_step += block.rows * block.registers / (double)c->thresholds->streamed_depth; /* for totals */
    }
    settle_factor(c, &way, KN_COLUMN_FACTOR, steps * column_step, way.vector_axis);
    way.has_far_columns = !lies_close(c, columns) && is_contiguous(columns->main, way.vector_axis);
    consider(c, way);
}

/* Every load is a vector here, which may straddle two lines. */
static void try_lanes_along_depth(chooser *c, kn_product_choice way, int column_axis, int columns) {
    const double fold_cycles = 3, load_factor = 1.1;
    kn_register_block block = block_with(c, way.vector_axis, columns);
    double blocks = block_count(c, block.rows, column_axis, columns);
    double steps = blocks * ceil(c->depth / way.lanes);
    way.cycles = steps * kn_step_cycles(block) * load_factor +
                 blocks * (block_start_cycles + block.rows * columns * fold_cycles);
    for (enum kn_factor which = 0; which < KN_FACTOR_COUNT; which++) {
        const kn_factor_facts *factor = c->factors[which];
        double each = factor->cost / 2.0 + (is_contiguous(factor->main, c->depth_axis) ? 0 : way.lanes);
        int loads = which == KN_ROW_FACTOR ? block.rows : columns;
        settle_factor(c, &way, which, steps * loads * each, c->depth_axis);
    }
    consider(c, way);
}

/* More registers than usual suit only a block with so few rows that its additions would wait. */
static void try_column_axis(chooser *c, int column_argument, int axis) {
    enum { FEW_ROWS = 2 };
    int64_t extent = c->stage->axes[axis].extent;
    int registers = kn_usual_block_registers(c->machine);
    if (extent_of(c->stage, c->own_axes[KN_ROW_FACTOR]) <= FEW_ROWS) registers *= 2;
    int widest =
        (int)kn_power_of_two_below(KN_MIN(KN_MIN(registers * c->register_lanes, KN_VECTOR_POINTS), extent));
    for (int lanes = widest; lanes > 1 && lanes >= widest / 4; lanes /= 2)
        try_lanes_along_columns(c, (kn_product_choice){column_argument, axis, lanes});
}

/* The smaller factor gives the columns, which stay in the cache while the rows go by. */
static void try_depth_axis(chooser *c, int column_argument) {
    const kn_stage *stage = c->stage;
    if (extent_of(stage, c->own_axes[KN_COLUMN_FACTOR]) > extent_of(stage, c->own_axes[KN_ROW_FACTOR]))
        return;
    int lanes = (int)KN_MIN(kn_power_of_two_below(stage->axes[c->depth_axis].extent), c->register_lanes);
    int axis = 63 - __builtin_clzll(c->own_axes[KN_COLUMN_FACTOR]);
    int most = (int)KN_MIN(kn_usual_block_registers(c->machine) + 1, stage->axes[axis].extent);
    for (int columns = most; lanes >= KN_MIN(c->register_lanes, 4) && columns > 0; columns--)
        try_lanes_along_depth(c, (kn_product_choice){column_argument, c->depth_axis, lanes}, axis, columns);
}

static void give_parts(chooser *c, const kn_factor_facts *arguments, int column_argument) {
    uint64_t kept = 0;
    for (int axis = 0; axis < c->stage->rank; axis++) kept |= (uint64_t)!c->stage->axes[axis].reduced << axis;
    const kn_factor_facts *rows = &arguments[1 - column_argument], *columns = &arguments[column_argument];
    c->factors[KN_ROW_FACTOR] = rows;
    c->factors[KN_COLUMN_FACTOR] = columns;
    c->own_axes[KN_ROW_FACTOR] = rows->axes & ~columns->axes & kept;
    c->own_axes[KN_COLUMN_FACTOR] = columns->axes & ~rows->axes & kept;
}

kn_product_choice kn_choose_product(const kn_machine *machine, const kn_thresholds *thresholds,
                                    const kn_stage *stage, const kn_factor_facts *arguments, bool may_pack) {
    chooser c = {machine,
                 thresholds,
                 stage,
                 may_pack,
                 kn_accumulator_lanes(machine, stage),
                 kn_longest_on_side(stage, KN_SIDE_DEPTH),
                 (double)kn_side_extent(stage, KN_SIDE_DEPTH),
                 .best.cycles = INFINITY};
    for (int argument = 1; argument >= 0; argument--) {
        give_parts(&c, arguments, argument);
        for (int axis = KN_MAX_RANK - 1; axis >= 0; axis--) {
            if (c.own_axes[KN_COLUMN_FACTOR] >> axis & 1) try_column_axis(&c, argument, axis);
        }
    }
    for (int argument = 1; argument >= 0; argument--) {
        give_parts(&c, arguments, argument);
        try_depth_axis(&c, argument);
    }
    return c.best;
}
