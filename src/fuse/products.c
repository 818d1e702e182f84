/* Plans each product (product.h): the order of its axes, which of them its tiles may cut, and so where its
 * factors are packed. A factor can be packed tile by tile only if no two tiles need the same part of it.
 *
 *     tiles cut                when                            packed by tile
 *     batch                    that gives enough tasks         both factors
 *     batch and depth          the result is small             both factors
 *     batch and columns        there are few rows              the column factor
 *     batch and rows           the rows give enough tasks      the row factor
 *     batch, rows and columns  otherwise                       neither
 */
#include "fuse/build.h"
#include "fuse/measure.h"
#include "fuse/product.h"

static void mark_sides(kn_stage *stage, const kn_factor_facts *rows, const kn_factor_facts *columns) {
    for (int axis = 0; axis < stage->rank; axis++) {
        bool has_rows = rows->axes >> axis & 1, has_columns = columns->axes >> axis & 1;
        kn_side side = has_rows == has_columns ? KN_SIDE_BATCH : has_rows ? KN_SIDE_ROWS : KN_SIDE_COLUMNS;
        stage->axes[axis].side = stage->axes[axis].reduced ? KN_SIDE_DEPTH : side;
    }
}

/* Short neighbours on one side become one axis, which can fill the lanes. Long ones stay apart, so that other
 * stages can share them. */
static void join_short_axes(kn_stage *stage) {
    const kn_access *store = &stage->accesses.items[stage->results.items[0].access];
    for (int outer = 0; outer < stage->rank; outer++) {
        for (int inner = 0; inner < stage->rank; inner++) {
            bool is_short =
                stage->axes[inner].extent < KN_MAX_UNROLL && store->strides[inner] == kn_size(store->dtype);
            if (inner == outer || !is_short || !kn_try_joining(stage, outer, inner)) continue;
            join_short_axes(stage);
            return;
        }
    }
}

typedef struct axis_order {
    int axes[KN_MAX_RANK], count;
} axis_order;

static void place_axis(axis_order *order, int axis) {
    order->axes[order->count++] = axis;
}

/* All of a side's axes but `last`, in their present order. */
static void place_side(axis_order *order, const kn_stage *stage, kn_side side, int last) {
    for (int axis = 0; axis < stage->rank; axis++) {
        if (stage->axes[axis].side == side && axis != last) place_axis(order, axis);
    }
}

static void order_axes(kn_stage *stage, int vector_axis) {
    int depth_axis = kn_longest_on_side(stage, KN_SIDE_DEPTH);
    axis_order order = {0};
    place_side(&order, stage, KN_SIDE_BATCH, KN_NONE);
    if (vector_axis != depth_axis) place_side(&order, stage, KN_SIDE_COLUMNS, vector_axis);
    place_side(&order, stage, KN_SIDE_ROWS, KN_NONE);
    if (vector_axis == depth_axis) place_side(&order, stage, KN_SIDE_COLUMNS, KN_NONE);
    place_side(&order, stage, KN_SIDE_DEPTH, depth_axis);
    place_axis(&order, depth_axis);
    if (vector_axis != depth_axis) place_axis(&order, vector_axis);
    kn_select_axes(stage, order.axes, order.count);
}

typedef struct sizes {
    int64_t batch, rows, columns, depth;
    int size;                        /* of a factor's element */
    int64_t run_columns;             /* as in kn_product */
    int64_t row_tiles, column_tiles; /* that are not too small to run well */
    int64_t shares;                  /* of the work that are each worth a task */
    int64_t enough_tasks;
} sizes;

/* With few rows, reading the column factor takes most of the time. Packed rows must also fit in the cache. */
static int64_t run_columns_for(const kn_thresholds *thresholds, const sizes *s,
                               const kn_product_choice *choice) {
    bool is_large = (double)s->columns * (double)s->depth * s->size > (double)thresholds->max_tile_bytes;
    if (!choice->has_far_columns || !is_large || s->rows > thresholds->least_product_rows) return 0;
    return thresholds->run_bytes / s->size / (choice->packs[KN_COLUMN_FACTOR] ? 8 : 1);
}

static sizes sizes_of(const kn_thresholds *thresholds, const kn_stage *stage,
                      const kn_product_choice *choice) {
    sizes s = {kn_side_extent(stage, KN_SIDE_BATCH), kn_side_extent(stage, KN_SIDE_ROWS),
               kn_side_extent(stage, KN_SIDE_COLUMNS), kn_side_extent(stage, KN_SIDE_DEPTH),
               kn_size(stage->terms.items[stage->results.items[0].term].dtype)};
    s.run_columns = run_columns_for(thresholds, &s, choice);
    s.row_tiles = KN_MAX(s.rows / thresholds->least_product_rows, 1);
    s.column_tiles = KN_MAX(s.columns / KN_MAX(s.run_columns, KN_VECTOR_POINTS), 1);
    s.shares = (int64_t)KN_MIN(choice->cycles / (double)thresholds->part_cycles, (double)KN_VAST);
    s.enough_tasks = kn_power_of_two_below(KN_MIN(s.shares, thresholds->few_tasks));
    return s;
}

static double factor_bytes(const sizes *s, int64_t columns) {
    return (double)(s->rows + columns) * (double)s->depth * s->size;
}

/* Each part has results of its own, so it must be deep beside their number. Parts pay if the other sides give
 * too few tasks, or if they let far larger factors be packed within the cache. */
static int64_t depth_parts(const kn_thresholds *thresholds, const sizes *s, bool packs) {
    int64_t least_depth =
        KN_MAX(thresholds->part_points, (s->run_columns ? 16 : 4) * KN_MIN(s->rows, s->columns));
    int64_t most = KN_MIN(s->depth / least_depth, s->shares);
    int64_t kept_tasks = s->batch * s->row_tiles * s->column_tiles;
    int64_t tile_columns = s->run_columns ? KN_MIN(s->run_columns, s->columns) : s->columns;
    double tile_bytes = factor_bytes(s, tile_columns);
    bool is_deep = most >= thresholds->few_tasks && s->depth >= 8 * KN_MAX(s->rows, s->columns) &&
                   tile_bytes > (double)thresholds->max_tile_bytes;
    int64_t parts = 1;
    if (is_deep)
        parts = thresholds->max_tasks / s->batch;
    else if (kept_tasks < s->enough_tasks)
        parts = 2 * thresholds->few_tasks / kept_tasks;
    if (packs && (is_deep || s->run_columns))
        parts = KN_MAX(parts, (int64_t)(tile_bytes / (double)thresholds->l2_tile_bytes));
    parts = KN_MIN(parts, most);
    return parts > thresholds->few_tasks ? parts : kn_power_of_two_below(parts);
}

static unsigned sides_to_cut(const kn_thresholds *thresholds, const sizes *s, const bool *packs,
                             int64_t parts, bool rows_are_input) {
    unsigned batch = kn_side_bit(KN_SIDE_BATCH), rows = kn_side_bit(KN_SIDE_ROWS);
    unsigned columns = kn_side_bit(KN_SIDE_COLUMNS);
    bool packs_rows = packs[KN_ROW_FACTOR], packs_columns = packs[KN_COLUMN_FACTOR];
    bool has_few_rows = s->rows <= thresholds->product_rows / 2;
    bool fits_in_cache = factor_bytes(s, s->columns) / (double)parts <= (double)thresholds->l2_tile_bytes;
    bool has_small_tiles = (has_few_rows && fits_in_cache) || (parts > 1 && !s->run_columns);
    int64_t tasks = s->batch * parts;
    if (packs_rows && has_small_tiles && tasks >= s->enough_tasks) return batch;
    if (packs_columns && (has_few_rows || parts > 1) && tasks * s->column_tiles >= s->enough_tasks)
        return batch | columns;
    /* Whole rows of a wide result make few tiles, which only a factor from another stage repays. */
    bool is_wide = s->columns > thresholds->product_rows && s->depth > thresholds->product_rows;
    if (packs_rows && !(is_wide && rows_are_input) && tasks * s->row_tiles >= s->enough_tasks)
        return batch | rows;
    return batch | rows | columns;
}

static kn_packing packing_for(bool packs, bool is_needed_by_other_tiles) {
    if (!packs) return KN_PACK_NEVER;
    return is_needed_by_other_tiles ? KN_PACK_WHOLE : KN_PACK_BY_TILE;
}

/* A vector is a matrix of one row, so its stage gets a last axis of extent 1. */
static void add_unit_axis(kn_fusion *fusion, kn_stage *stage, kn_factor_facts *arguments) {
    kn_axis *axes = KN_NEW(fusion->arena, kn_axis, stage->rank + 1);
    memcpy(axes, stage->axes, (size_t)stage->rank * sizeof *axes);
    axes[stage->rank] = (kn_axis){1, .shared = KN_NONE};
    stage->axes = axes;
    KN_EACH(access, stage->accesses) {
        int64_t *strides = KN_NEW(fusion->arena, int64_t, stage->rank + 1);
        access->strides = memcpy(strides, access->strides, (size_t)stage->rank * sizeof *strides);
    }
    bool is_first_smaller = kn_footprint(stage, arguments[0].main) / kn_size(arguments[0].main->dtype) <
                            kn_footprint(stage, arguments[1].main) / kn_size(arguments[1].main->dtype);
    arguments[is_first_smaller ? 0 : 1].axes |= kn_axis_bit(stage->rank++);
}

static void plan_product(kn_fusion *fusion, kn_stage *stage) {
    const kn_plan_request *request = fusion->request;
    if (kn_allows(request->tuning, KN_RULE_JOIN_AXES)) join_short_axes(stage);
    kn_factor_facts arguments[KN_FACTOR_COUNT];
    kn_describe_factors(stage, arguments);
    if (!kn_is_product(stage)) add_unit_axis(fusion, stage, arguments);
    mark_sides(stage, &arguments[0], &arguments[1]);
    kn_product_choice choice = kn_choose_product(request->machine, fusion->thresholds, stage, arguments,
                                                 kn_allows(request->tuning, KN_RULE_PACK_FACTORS));
    int row_argument = 1 - choice.column_argument;
    mark_sides(stage, &arguments[row_argument], &arguments[choice.column_argument]);
    order_axes(stage, choice.vector_axis);

    sizes s = sizes_of(fusion->thresholds, stage, &choice);
    bool packs = choice.packs[KN_ROW_FACTOR] || choice.packs[KN_COLUMN_FACTOR];
    int64_t parts =
        kn_allows(request->tuning, KN_RULE_SPLIT_REDUCTION) ? depth_parts(fusion->thresholds, &s, packs) : 1;
    const kn_buffer *row_source = arguments[row_argument].main->buffer;
    unsigned cut_sides = sides_to_cut(fusion->thresholds, &s, choice.packs, parts,
                                      row_source && row_source->home == KN_HOME_INPUT);
    kn_product product = {
        choice.lanes,
        {row_argument, choice.column_argument},
        {packing_for(choice.packs[KN_ROW_FACTOR], cut_sides & kn_side_bit(KN_SIDE_COLUMNS)),
         packing_for(choice.packs[KN_COLUMN_FACTOR], cut_sides & kn_side_bit(KN_SIDE_ROWS))},
        choice.has_far_columns && !choice.packs[KN_COLUMN_FACTOR],
        s.run_columns,
        cut_sides,
        parts};
    stage->product = KN_COPY(fusion->arena, &product, 1);
    stage->rules |= kn_rule_bit(KN_RULE_PRODUCT_AXES);
}

/* A register block repays a matrix times a vector only along long rows of the matrix, where the rows share
 * each load of the vector. Any other runs best as the sum that it is. */
static bool has_long_rows(const kn_stage *stage) {
    const kn_axis *inner = &stage->axes[stage->rank - 1];
    if (!inner->reduced || inner->extent < 2 * KN_VECTOR_POINTS) return false;
    KN_EACH(load, stage->accesses) {
        if (!load->stores && load->strides[stage->rank - 1] != kn_size(load->dtype)) return false;
    }
    return stage->rank < KN_MAX_RANK;
}

void kn_plan_products(kn_fusion *fusion) {
    KN_EACH(stage, fusion->stages) {
        if (kn_is_product(*stage) || (kn_is_matrix_times_vector(*stage) && has_long_rows(*stage)))
            plan_product(fusion, *stage);
    }
}
