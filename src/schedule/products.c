/* The loops of a product (fuse/product.h), and of the stages that pack its slivers. With lanes along the
 * columns, a large product of float32 on a machine with 16 registers of 8 lanes becomes
 *
 *     for columns in blocks of 64           this much of the column factor stays in the second cache
 *       for rows in blocks of 192           totals for these, if the depth has several blocks
 *         reduce depth in blocks of 1152
 *           for rows unrolled by 6          six rows of the row factor stay in the first cache
 *             for columns in vectors of 16
 *               reduce depth in blocks of 384     the register block, in three levels of short sums
 *                 reduce depth in blocks of 48
 *                   reduce depth                  12 multiply-adds from 8 loads
 *
 * The bound for sums, 32 eps, allows 64 roundings between a point and its result. Here they are 48, 7 and 2
 * in the register block, and one from the total. Handing a short sum on costs as much as three steps, so each
 * is about as long as the bound allows. The order of a sum follows from the lanes and the depth alone, so the
 * rows and columns of a block may suit the extents. */
#include "codegen/code.h"
#include "fuse/product.h"
#include "schedule/rules.h"

enum { SHORT_SUM_STEPS = 48, MIDDLE_SUM_STEPS = 8 * SHORT_SUM_STEPS };

static int depth_axis_of(const kn_stage *stage) {
    return stage->rank - (kn_has_lanes_along_depth(stage) ? 1 : 2);
}

int kn_column_axis(const kn_stage *stage) {
    return kn_has_lanes_along_depth(stage) ? kn_longest_on_side(stage, KN_SIDE_COLUMNS) : stage->rank - 1;
}

/* The body */

static int registers_for_lanes(const kn_nest *nest) {
    return KN_MAX(nest->stage->product->lanes / kn_accumulator_lanes(nest->schedule->machine, nest->stage),
                  1);
}

static int most_rows(const kn_nest *nest, int registers) {
    return kn_most_block_rows(nest->schedule->machine, registers, kn_has_lanes_along_depth(nest->stage));
}

kn_register_block kn_usual_block(const kn_nest *nest) {
    const kn_machine *machine = nest->schedule->machine;
    int registers = kn_has_lanes_along_depth(nest->stage) ? KN_MIN(kn_usual_block_registers(machine) + 1, 4)
                                                          : registers_for_lanes(nest);
    return (kn_register_block){most_rows(nest, registers), registers};
}

/* The steps of `size` that cover all tiles of an axis. */
static double steps_along(const kn_nest *nest, int axis, int size) {
    const kn_loop *tasks = kn_task_loop(nest, axis);
    if (!tasks) return (double)kn_ceiling_divide(nest->stage->axes[axis].extent, size);
    return (double)((tasks->count - 1) * kn_ceiling_divide(tasks->size, size) +
                    kn_ceiling_divide(kn_last_tile(nest, tasks), size));
}

typedef struct block_axes {
    int rows, columns, depth;
} block_axes;

static double cycles_with(const kn_nest *nest, block_axes axes, kn_register_block block) {
    double column_steps =
        kn_has_lanes_along_depth(nest->stage) ? steps_along(nest, axes.columns, block.registers) : 1;
    return steps_along(nest, axes.rows, block.rows) * column_steps * kn_step_cycles(block);
}

/* The usual size, or else the power of two that fits. */
static int size_for_class(const kn_nest *nest, int axis, int usual) {
    int64_t shortest = kn_shortest_tile(nest, axis);
    return shortest >= usual ? usual : (int)kn_power_of_two_below(shortest);
}

static kn_register_block block_for_class(const kn_nest *nest, block_axes axes) {
    kn_register_block block = kn_usual_block(nest);
    if (kn_has_lanes_along_depth(nest->stage))
        block.registers = size_for_class(nest, axes.columns, block.registers);
    block.rows = size_for_class(nest, axes.rows, most_rows(nest, block.registers));
    return block;
}

/* A block that repeats fewer points, if that gains enough to be worth a kernel of its own. */
static kn_register_block fitted_block(const kn_nest *nest, block_axes axes, kn_register_block best) {
    const double margin = 0.95;
    double least = cycles_with(nest, axes, best) * margin;
    int most_registers = best.registers, fewest_registers = best.registers;
    if (kn_has_lanes_along_depth(nest->stage)) {
        most_registers = (int)KN_MIN(kn_usual_block(nest).registers, kn_shortest_tile(nest, axes.columns));
        fewest_registers = 1;
    }
    for (int registers = most_registers; registers >= fewest_registers; registers--) {
        for (int rows = (int)KN_MIN(most_rows(nest, registers), kn_shortest_tile(nest, axes.rows)); rows > 0;
             rows--) {
            double cycles = cycles_with(nest, axes, (kn_register_block){rows, registers});
            if (cycles >= least) continue;
            least = cycles;
            best = (kn_register_block){rows, registers};
        }
    }
    return best;
}

static kn_register_block choose_block(kn_nest *nest, block_axes axes) {
    kn_register_block flexible = block_for_class(nest, axes), exact = fitted_block(nest, axes, flexible);
    if (exact.rows != flexible.rows) kn_note_loosened(nest, axes.rows);
    if (exact.registers != flexible.registers) kn_note_loosened(nest, axes.columns);
    return nest->schedule->is_flexible ? flexible : exact;
}

/* The loops */

static void add_inner_loop(kn_nest *nest, kn_loop loop) {
    kn_insert_loop(nest, nest->first_body, loop);
}

static void add_block_loop(kn_nest *nest, int axis, int64_t size, const char *reason) {
    add_inner_loop(nest, (kn_loop){KN_LOOP_SERIAL, axis, size, KN_TAIL_SHORT, .reason = reason});
}

static void move_inside(kn_nest *nest, int axis, int size) {
    int at = nest->first_stepping;
    while (nest->loops[at].axis != axis || !kn_is_point_loop(&nest->loops[at])) at++;
    nest->loops[at].size = size;
    kn_move_loop(nest, at, nest->first_body - 1);
}

/* The loop stays even if it takes one step, so that the kernel serves other extents too. */
static void unroll_inside(kn_nest *nest, int axis, int copies, const char *reason) {
    move_inside(nest, axis, copies);
    if (copies > 1)
        kn_insert_loop(nest, nest->loop_count - 1,
                       (kn_loop){KN_LOOP_UNROLLED, axis, copies, .reason = reason});
}

static int depth_step(const kn_nest *nest) {
    return kn_has_lanes_along_depth(nest->stage) ? nest->stage->product->lanes : 1;
}

/* The points along the depth that one register block takes. */
static int64_t block_depth(const kn_nest *nest) {
    const kn_thresholds *thresholds = nest->schedule->thresholds;
    if (nest->stage->product->streams_columns) return thresholds->streamed_depth;
    int64_t steps = thresholds->product_depth;
    return kn_round_up(steps, steps > MIDDLE_SUM_STEPS ? MIDDLE_SUM_STEPS : SHORT_SUM_STEPS) *
           depth_step(nest);
}

int64_t kn_block_columns(const kn_nest *nest) {
    enum { SHORT_DEPTH = 128 };
    const kn_stage *stage = nest->stage;
    const kn_thresholds *thresholds = nest->schedule->thresholds;
    int size = kn_size(stage->terms.items[stage->results.items[0].term].dtype);
    if (stage->product->streams_columns)
        return KN_MAX(kn_power_of_two_below(thresholds->run_bytes / size), KN_VECTOR_POINTS);
    /* The size is compiled in, so it follows only the depth's class. */
    int64_t depth = SHORT_DEPTH;
    while (depth <
           KN_MIN(kn_longest_tile(nest, depth_axis_of(stage)), kn_power_of_two_below(block_depth(nest))))
        depth *= 2;
    int64_t column_bytes = depth * size;
    return KN_MAX(kn_power_of_two_below(thresholds->product_block_bytes / column_bytes),
                  depth_step(nest) > 1 ? 1 : stage->product->lanes);
}

static bool has_outer_depth(const kn_nest *nest, block_axes axes) {
    return kn_side_extent(nest->stage, KN_SIDE_DEPTH) > nest->stage->axes[axes.depth].extent;
}

/* The loops outside the register block's own. Those over the other kept axes stay outermost. */
static void add_cache_blocks(kn_nest *nest, block_axes axes, kn_register_block block) {
    const kn_stage *stage = nest->stage;
    int column_step = kn_has_lanes_along_depth(stage) ? block.registers : stage->product->lanes;
    bool is_deep = kn_longest_tile(nest, axes.depth) > block_depth(nest);
    add_block_loop(nest, axes.columns, kn_round_up(kn_block_columns(nest), column_step),
                   "this much of the column factor stays in the cache");
    if (is_deep || has_outer_depth(nest, axes)) {
        int64_t rows =
            stage->product->streams_columns ? 4 : nest->schedule->thresholds->product_rows / block.rows;
        add_block_loop(nest, axes.rows, KN_MAX(rows, 1) * block.rows, "so the totals stay in the cache");
    }
    for (int axis = 0; axis < axes.depth; axis++) {
        if (stage->axes[axis].reduced) move_inside(nest, axis, 1);
    }
    if (is_deep)
        add_block_loop(nest, axes.depth, block_depth(nest),
                       "a block adds up in registers, and then to a wider total");
}

/* Adding up the lanes rounds too, and so does a total. */
static void add_short_sums(kn_nest *nest, block_axes axes) {
    const char *reason = "short sums bound the error";
    int64_t step = depth_step(nest), depth = kn_longest_tile(nest, axes.depth);
    int64_t steps = kn_ceiling_divide(KN_MIN(depth, block_depth(nest)), step);
    bool has_total = kn_side_extent(nest->stage, KN_SIDE_DEPTH) > KN_MIN(depth, block_depth(nest));
    int roundings_left = KN_MOST_ROUNDINGS - __builtin_ctzll((uint64_t)step) - has_total;
    if (steps <= roundings_left) return;
    if (SHORT_SUM_STEPS + kn_ceiling_divide(steps, SHORT_SUM_STEPS) - 1 > roundings_left)
        add_block_loop(nest, axes.depth, MIDDLE_SUM_STEPS * step, reason);
    add_block_loop(nest, axes.depth, SHORT_SUM_STEPS * step, reason);
}

static void add_register_block(kn_nest *nest, block_axes axes, kn_register_block block) {
    const kn_stage *stage = nest->stage;
    unroll_inside(nest, axes.rows, block.rows, "each vector of the column factor serves several rows");
    if (kn_has_lanes_along_depth(stage))
        unroll_inside(nest, axes.columns, block.registers,
                      "each vector of the row factor serves several columns");
    else
        move_inside(nest, axes.columns, stage->product->lanes);

    int block_at = nest->first_body - 1; /* the loop over the depth is still outside */
    if (kn_order_shows(stage)) add_short_sums(nest, axes);
    move_inside(nest, axes.depth, depth_step(nest));
    const kn_term *summed = &stage->terms.items[stage->results.items[0].term];
    bool suits_vnni = kn_multiplies_parts(summed->op) && stage->product->lanes >= KN_VNNI_LANES;
    kn_add_staging(nest, (kn_staging){KN_STAGING_BLOCK, block_at, .pins_rows = true,
                                      .may_use_vnni = suits_vnni && nest->schedule->machine->may_have_vnni});
}

/* Slivers */

static int sliver_lanes_of(const kn_stage *stage) {
    return stage->packs ? stage->accesses.items[stage->results.items[0].access].sliver_lanes : 0;
}

/* The axis along which the largest load is contiguous, if that is not the last. Else KN_NONE. */
static int transposed_axis(const kn_stage *stage) {
    const kn_access *largest = NULL;
    KN_EACH(load, stage->accesses) {
        if (!load->stores && (!largest || kn_footprint(stage, load) > kn_footprint(stage, largest)))
            largest = load;
    }
    if (!largest) return KN_NONE;
    int axis = largest->index_count ? kn_row_axis(stage, largest) : kn_crossing_axis(stage, largest);
    return axis == stage->rank - 1 ? KN_NONE : axis;
}

/* Rows that lie along the lanes are read a few at a time, and each adds to every sliver. Rows that lie across
 * them fill one sliver at a time, and are transposed in registers. */
static void pack_slivers(kn_nest *nest) {
    const kn_stage *stage = nest->stage;
    int columns = stage->rank - 1, across = transposed_axis(stage);
    int inner = across == KN_NONE ? columns - 1 : across;
    if (across == KN_NONE)
        add_block_loop(nest, inner, nest->schedule->thresholds->streamed_depth,
                       "a few rows are read side by side");
    move_inside(nest, columns, kn_lane_count(nest));
    int64_t chunk = KN_CHUNK_BYTES / kn_size(stage->accesses.items[0].dtype);
    KN_EACH(access, stage->accesses) {
        if (access->strides[inner] == kn_size(access->dtype))
            chunk = KN_MAX(chunk, KN_CHUNK_BYTES / kn_size(access->dtype));
    }
    bool is_unrolled = across != KN_NONE && kn_shortest_tile(nest, inner) >= chunk &&
                       chunk * nest->cost <= nest->schedule->thresholds->unrolled_cost;
    unroll_inside(nest, inner, is_unrolled ? (int)chunk : 1, "the factor is transposed in registers");
}

/* The rules */

bool kn_claim_register_block(kn_nest *nest) {
    const kn_stage *stage = nest->stage;
    int lanes = stage->product ? stage->product->lanes : sliver_lanes_of(stage), last = stage->rank - 1;
    if (!lanes) return false;
    nest->has_register_block = true;
    kn_set_vector_axis(nest, last,
                       stage->axes[last].reduced ? "both factors lie along it"
                                                 : "the columns of a register block");
    kn_set_lanes(nest, lanes, 0);
    nest->tile_wishes[last].least = KN_VECTOR_POINTS;
    if (stage->packs && transposed_axis(stage) != KN_NONE)
        nest->tile_wishes[transposed_axis(stage)] =
            (kn_tile_wish){KN_MAX_UNROLL, nest->schedule->thresholds->product_depth};
    return true;
}

void kn_nest_register_block(kn_nest *nest) {
    const kn_stage *stage = nest->stage;
    if (!nest->has_register_block) return;
    if (stage->packs) {
        pack_slivers(nest);
        return;
    }
    block_axes axes = {kn_longest_on_side(stage, KN_SIDE_ROWS), kn_column_axis(stage), depth_axis_of(stage)};
    kn_register_block block = choose_block(nest, axes);
    add_cache_blocks(nest, axes, block);
    add_register_block(nest, axes, block);
}
