/* Cuts the tiles of a kernel that has a product. A product reads each value of a factor once for each tile
 * that needs it, so its tiles are as near to square as the cache and the threads allow. They start from one
 * block of the column factor, by a few hundred rows. If they must be smaller, the batch gives way first, then
 * the rows, and then the columns. */
#include "fuse/product.h"
#include "schedule/rules.h"

#include <math.h>

typedef struct cutter {
    kn_nest *main;
    int rows, columns;
    bool is_free[KN_MAX_RANK];
    int64_t tiles[KN_MAX_RANK]; /* their extents so far */
    int64_t least[KN_MAX_RANK];
} cutter;

static kn_nest *largest_product(const kn_schedule *schedule) {
    kn_nest *largest = NULL;
    KN_EACH(nest, schedule->nests) {
        if (nest->stage->product && nest->has_register_block && (!largest || nest->points > largest->points))
            largest = nest;
    }
    return largest;
}

/* Along the free axes. */
static double volume_of(const cutter *c) {
    double volume = 1;
    for (int axis = 0; axis < c->main->stage->rank; axis++) {
        if (c->is_free[axis]) volume *= (double)c->tiles[axis];
    }
    return volume;
}

/* Shortens one axis as far as that takes the tile towards a volume, but not below `least`. */
static void shorten(cutter *c, int axis, double volume, int64_t least) {
    if (!c->is_free[axis]) return;
    double wanted = ceil((double)c->tiles[axis] * KN_MIN(volume / volume_of(c), 1));
    c->tiles[axis] = KN_MIN(c->tiles[axis], KN_MAX((int64_t)wanted, KN_MAX(least, c->least[axis])));
}

static void shorten_other_axes(cutter *c, double volume) {
    for (int axis = 0; axis < c->main->stage->rank; axis++) {
        if (axis != c->rows && axis != c->columns) shorten(c, axis, volume, 1);
    }
}

static void limit(cutter *c, int axis, int64_t most) {
    c->tiles[axis] = KN_MIN(c->tiles[axis], KN_MAX(most, c->least[axis]));
}

static bool is_deep(const cutter *c) {
    return kn_side_extent(c->main->stage, KN_SIDE_DEPTH) > c->main->schedule->thresholds->product_rows;
}

/* Whether each tile reads so much of the column factor that it comes from far away. */
static bool has_large_columns(const cutter *c) {
    return is_deep(c) && c->tiles[c->columns] > c->main->schedule->thresholds->product_rows;
}

static void size_tiles(cutter *c) {
    const kn_schedule *schedule = c->main->schedule;
    const kn_thresholds *thresholds = schedule->thresholds;
    double whole = volume_of(c), parts = (double)schedule->task_count;
    double tasks = KN_MIN(schedule->cycles / (double)thresholds->task_cycles, (double)thresholds->max_tasks);
    tasks = (double)kn_power_of_two_below((int64_t)tasks);
    double for_threads = whole * parts / tasks;
    double for_few_threads = whole * parts / KN_MIN(tasks, 2 * (double)thresholds->few_tasks);
    double volume_per_byte = whole / (kn_reused_bytes(schedule) / parts + 1);
    double for_l1 = volume_per_byte * (double)thresholds->l1_tile_bytes;
    double for_l2 = volume_per_byte * (double)thresholds->l2_tile_bytes / 2;

    if (c->main->stage->axes[c->columns].extent > kn_block_columns(c->main)) {
        limit(c, c->columns, kn_block_columns(c->main));
        limit(c, c->rows, thresholds->product_rows);
    }
    shorten_other_axes(c, KN_MIN(for_threads, for_l1));
    shorten(c, c->rows, for_threads, thresholds->least_product_rows * (is_deep(c) ? 2 : 1));
    shorten(c, c->rows, for_l2,
            has_large_columns(c) ? thresholds->product_rows / 2 : thresholds->least_product_rows);
    shorten(c, c->rows, for_few_threads, thresholds->least_product_rows);
    shorten(c, c->columns, KN_MIN(for_few_threads, for_l2), 1);
    shorten(c, c->rows, for_few_threads, thresholds->least_product_rows / 4);
}

/* Every tile but the last holds whole register blocks, so only that one repeats points. */
static int64_t quantum_along(const cutter *c, int axis) {
    int shared = c->main->stage->axes[axis].shared, lanes = 0;
    KN_EACH(nest, c->main->schedule->nests) {
        if (nest->has_register_block && kn_shared_axis(nest->stage, shared) == kn_vector_axis(nest))
            lanes = KN_MAX(lanes, kn_lane_count(nest));
    }
    if (lanes) return KN_MAX(lanes, KN_MAX_UNROLL);
    kn_register_block block = kn_usual_block(c->main);
    return axis == c->rows ? block.rows : axis == c->columns ? block.registers : 1;
}

static kn_cut cut_along(const cutter *c, int axis) {
    int64_t extent = c->main->stage->axes[axis].extent, quantum = quantum_along(c, axis);
    int64_t least = KN_MAX(quantum, KN_MIN(c->least[axis], KN_VECTOR_POINTS / 2));
    int64_t even = kn_ceiling_divide(extent, kn_ceiling_divide(extent, c->tiles[axis]));
    int64_t piece = kn_round_up(KN_MAX(even, least), quantum), count = kn_ceiling_divide(extent, piece);
    if (count > 1 && extent - (count - 1) * piece < least) count--;
    return (kn_cut){count, piece, extent - (count - 1) * piece};
}

bool kn_cut_product_tiles(kn_schedule *schedule) {
    kn_nest *main = largest_product(schedule);
    if (!main) return false;
    const kn_stage *stage = main->stage;
    cutter c = {main, kn_longest_on_side(stage, KN_SIDE_ROWS), kn_column_axis(stage)};
    for (int axis = 0; axis < stage->rank; axis++) {
        c.is_free[axis] =
            stage->axes[axis].shared != KN_NONE && !kn_task_loop(main, axis) && !stage->axes[axis].reduced;
        c.tiles[axis] = stage->axes[axis].extent;
        c.least[axis] = c.is_free[axis] ? kn_least_tile(main, axis, 1) : c.tiles[axis];
    }
    c.least[c.columns] = KN_MAX(c.least[c.columns], KN_MIN(stage->product->run_columns, c.tiles[c.columns]));
    size_tiles(&c);
    for (int axis = 0; axis < stage->rank; axis++) {
        kn_cut cut = c.is_free[axis] ? cut_along(&c, axis) : (kn_cut){1};
        if (cut.count > 1) kn_cut_into_tasks(main, axis, cut, "sized so that the factors stay in the cache");
    }
    schedule->has_product_tiles = true;
    return true;
}
