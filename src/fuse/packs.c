/* Moves a product's factor into a stage of its own, which packs it (product.h). All that the factor computes
 * goes with it, so a cast or a gather runs once for each element, and the product is left with a plain load.
 *
 * Here slivers are laid out as if each column's depth were one run, with room for whole vectors of columns.
 * So all passes can treat them as any dense array, until schedule/scratch.c interleaves each vector's runs.
 */
#include "fuse/build.h"
#include "fuse/measure.h"
#include "fuse/product.h"

int64_t kn_packed_extent(const kn_stage *stage, const kn_access *store, int axis, int64_t extent) {
    enum { LONG_ROW_LINES = 8 };
    if (axis != stage->rank - 1) return extent;
    if (store->sliver_lanes) return kn_round_up(extent, store->sliver_lanes);
    /* Rows that lie an odd number of lines apart use all of the cache's sets. */
    int64_t line_points = KN_LINE_BYTES / kn_size(store->dtype),
            lines = kn_ceiling_divide(extent, line_points);
    return stage->axes[axis].side == KN_SIDE_DEPTH && lines >= LONG_ROW_LINES ? (lines | 1) * line_points
                                                                              : extent;
}

/* The pack's axes, as numbers of the product's */
typedef struct pack_axes {
    int numbers[KN_MAX_RANK], count;
} pack_axes;

static void add_axes(pack_axes *list, const kn_stage *product, uint64_t axes) {
    for (int axis = 0; axis < product->rank; axis++) {
        if (axes >> axis & 1) list->numbers[list->count++] = axis;
    }
}

static uint64_t axes_on_sides(const kn_stage *product, unsigned sides) {
    uint64_t axes = 0;
    for (int axis = 0; axis < product->rank; axis++) {
        if (sides & kn_side_bit(product->axes[axis].side)) axes |= kn_axis_bit(axis);
    }
    return axes;
}

/* A row factor that is contiguous along a few rows serves a few columns as well in that order, which saves
 * transposing it.
 */
static bool keeps_rows_inside(const kn_fusion *fusion, const kn_stage *product,
                              const kn_factor_facts *factor) {
    int axis = kn_longest_on_side(product, KN_SIDE_ROWS);
    int64_t bytes = kn_side_extent(product, KN_SIDE_ROWS) * kn_size(product->terms.items[factor->term].dtype);
    return !kn_has_lanes_along_depth(product) && bytes <= fusion->thresholds->close_stride_bytes &&
           kn_side_extent(product, KN_SIDE_COLUMNS) <= KN_VECTOR_POINTS &&
           llabs(factor->main->strides[product->rank - 2]) > llabs(factor->main->strides[axis]);
}

/* A stage has every axis that its kernel may cut, even one along which it does not vary. */
static pack_axes axes_of_pack(const kn_fusion *fusion, const kn_stage *product, enum kn_factor which,
                              const kn_factor_facts *factor) {
    uint64_t axes = factor->axes | axes_on_sides(product, kn_side_bit(KN_SIDE_DEPTH));
    if (product->product->packings[which] == KN_PACK_BY_TILE)
        axes |= axes_on_sides(product, product->product->cut_sides);
    bool has_rows_last = which == KN_ROW_FACTOR && keeps_rows_inside(fusion, product, factor);
    uint64_t last = has_rows_last ? axes_on_sides(product, kn_side_bit(KN_SIDE_ROWS)) : 0;
    pack_axes list = {0};
    add_axes(&list, product, axes & ~last);
    add_axes(&list, product, last);
    return list;
}

/* Gives the store its strides, and returns the buffer's size. */
static int64_t lay_out(const kn_stage *pack, kn_access *store) {
    int order[KN_MAX_RANK], count = 0, last = pack->rank - 1;
    for (int axis = last; store->sliver_lanes && axis >= 0; axis--) {
        if (pack->axes[axis].side == KN_SIDE_DEPTH) order[count++] = axis;
    }
    for (int axis = last; axis >= 0; axis--) {
        if (!store->sliver_lanes || pack->axes[axis].side != KN_SIDE_DEPTH) order[count++] = axis;
    }
    int64_t bytes = kn_size(store->dtype);
    for (int i = 0; i < count; i++) {
        store->strides[order[i]] = bytes;
        bytes *= kn_packed_extent(pack, store, order[i], pack->axes[order[i]].extent);
    }
    return bytes;
}

static bool transposes(const kn_stage *pack) {
    KN_EACH(access, pack->accesses) {
        if (!access->stores && kn_crossing_axis(pack, access) != KN_NONE) return true;
    }
    return false;
}

static kn_stage *pack_stage(kn_fusion *fusion, const kn_stage *product, const kn_factor_facts *factor,
                            const pack_axes *axes, int sliver_lanes) {
    kn_stage *pack = kn_start_stage(fusion, product->axes, product->rank);
    int term =
        kn_copy_term(fusion, pack, product, factor->term, KN_NEW(fusion->arena, int, product->terms.count));
    kn_select_axes(pack, axes->numbers, axes->count);
    for (int i = 0; i < pack->rank; i++) {
        pack->axes[i].reduced = false;
        pack->axes[i].shared = product->axes[axes->numbers[i]].shared;
    }
    const kn_buffer *source = factor->main->buffer;
    const char *name =
        source && source->name ? kn_arena_format(fusion->arena, "%s.packed", source->name) : NULL;
    kn_access store = {.dtype = pack->terms.items[term].dtype,
                       .strides = (int64_t[KN_MAX_RANK]){0},
                       .sliver_lanes = (uint8_t)sliver_lanes};
    store.buffer = kn_temporary_new(fusion, lay_out(pack, &store) / kn_size(store.dtype), store.dtype, name);
    kn_add_store(fusion, pack, term, store);
    kn_finish_stage(fusion, pack);
    pack->packs = true;
    pack->fills_panel = !sliver_lanes && transposes(pack);
    pack->phase = product->phase;
    pack->sources = product->sources;
    pack->rules = kn_rule_bit(KN_RULE_PACK_FACTORS);
    return pack;
}

/* Writes the product anew, with a load of what the pack stores in the place of the factor. */
static void load_from_pack(kn_fusion *fusion, kn_stage *product, int factor, const kn_stage *pack,
                           const pack_axes *axes) {
    kn_stage old = *product;
    kn_access load = pack->accesses.items[pack->results.items[0].access];
    int64_t strides[KN_MAX_RANK] = {0};
    for (int i = 0; i < axes->count; i++) strides[axes->numbers[i]] = load.strides[i];
    load.strides = strides;

    product->terms.items = NULL;
    product->accesses.items = NULL;
    product->terms.count = product->terms.capacity = product->accesses.count = product->accesses.capacity = 0;
    int *copies = KN_NEW(fusion->arena, int, old.terms.count);
    copies[factor] = kn_add_load(fusion, product, load) + 1;
    kn_result *result = product->results.items;
    result->term = kn_copy_term(fusion, product, &old, result->term, copies);
    result->access = kn_add_access(fusion, product, old.accesses.items[result->access]);
    product->rules |= kn_rule_bit(KN_RULE_PACK_FACTORS);
}

/* Slivers need the lanes of the register block. */
static kn_stage *pack_factor(kn_fusion *fusion, kn_stage *product, enum kn_factor which) {
    kn_factor_facts arguments[KN_FACTOR_COUNT];
    kn_describe_factors(product, arguments);
    const kn_factor_facts *factor = &arguments[product->product->arguments[which]];
    bool has_slivers = which == KN_COLUMN_FACTOR && !kn_has_lanes_along_depth(product) &&
                       kn_allows(fusion->request->tuning, KN_RULE_REGISTER_BLOCK);
    pack_axes axes = axes_of_pack(fusion, product, which, factor);
    kn_stage *pack = pack_stage(fusion, product, factor, &axes, has_slivers ? product->product->lanes : 0);
    load_from_pack(fusion, product, factor->term, pack, &axes);
    return pack;
}

/* Returns the stages, each after the new ones that pack for it in this way. */
static kn_stages add_packs(kn_fusion *fusion, kn_stages stages, kn_packing packing) {
    kn_stages all = {0};
    KN_EACH(stage, stages) {
        for (enum kn_factor which = 0; (*stage)->product && which < KN_FACTOR_COUNT; which++) {
            if ((*stage)->product->packings[which] == packing)
                KN_PUSH(fusion->arena, all, pack_factor(fusion, *stage, which));
        }
        KN_PUSH(fusion->arena, all, *stage);
    }
    return all;
}

static bool has_product(kn_stages stages) {
    KN_EACH(stage, stages) {
        if ((*stage)->product) return true;
    }
    return false;
}

void kn_pack_whole_factors(kn_fusion *fusion) {
    if (has_product(fusion->stages)) fusion->stages = add_packs(fusion, fusion->stages, KN_PACK_WHOLE);
}

static void pack_in_kernel(kn_fusion *fusion, kn_kernel *kernel) {
    kernel->stages = add_packs(fusion, kernel->stages, KN_PACK_BY_TILE);
    KN_EACH(item, kernel->stages) {
        kn_stage *stage = *item;
        stage->index = (uint32_t)(item - kernel->stages.items);
        if (stage->kernel) continue;
        stage->kernel = kernel;
        stage->accesses.items[stage->results.items[0].access].buffer->home = KN_HOME_SCRATCH;
        KN_PUSH(fusion->arena, fusion->stages, stage);
    }
}

void kn_pack_factors_by_tile(kn_fusion *fusion) {
    KN_EACH(kernel, fusion->kernels) {
        if (has_product((*kernel)->stages)) pack_in_kernel(fusion, *kernel);
    }
}
