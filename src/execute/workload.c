/* Whatever a stage loads, computes or stores varies along some of its axes, and perhaps from tile to tile.
 * The product of those extents is the number of its distinct values. */
#include "execute/workload.h"

#include <math.h>
#include <stdlib.h>

/* One bit for each of a stage's axes, and for each of the form's tiled axes, along which something varies. */
typedef struct variation {
    uint64_t axes, tiles;
} variation;

/* The part of a buffer that one access reads or writes. A gather's or scatter's range is unknown, and empty.
 */
typedef struct region {
    kn_home home;
    uint32_t index;
    bool is_written;
    double low, high; /* of its addresses */
    double bytes;
} region;

typedef struct counter {
    kn_arena *arena;
    const kn_step *step;
    const kn_form *form;
    double tile_counts[KN_MAX_RANK], tiled_extents[KN_MAX_RANK]; /* for each tiled axis */
    const kn_stage_form *stage;
    KN_LIST(region) regions;
    double operations;
} counter;

static double number(const counter *c, kn_quantity quantity) {
    return (double)kn_value_of(quantity, c->step->parameters);
}

static void measure_tiles(counter *c, const int64_t *task_table) {
    if (task_table) {
        const int64_t *ends = task_table + 2 * c->step->task_count;
        for (int i = KN_TILE_ROWS; i <= KN_TILE_ENTRIES; i++)
            c->tile_counts[i] = c->tiled_extents[i] = (double)(ends[i] - task_table[i]);
        c->tile_counts[KN_TILE_TASK] = (double)c->step->task_count;
        return;
    }
    for (int i = 0; i < c->form->tile_count; i++) {
        const kn_tile_form *tile = &c->form->tiles[i];
        c->tile_counts[i] = number(c, tile->count);
        c->tiled_extents[i] =
            (c->tile_counts[i] - 1) * number(c, tile->extent) + number(c, tile->last_extent);
    }
}

static double extent_of(const counter *c, int axis) {
    const kn_axis_form *own = &c->stage->axes[axis];
    return own->tile == KN_NONE ? number(c, own->extent) : c->tiled_extents[own->tile];
}

static bool has_bit(uint64_t bits, int place) {
    return bits >> place & 1;
}

static double count_values(const counter *c, variation varies) {
    const uint64_t rows = 1, entries = 2;
    bool has_entries = c->stage->pointers != KN_NONE && varies.axes & entries;
    if (has_entries) { /* each of which has one row */
        varies.axes &= ~rows;
        varies.tiles &= ~((uint64_t)1 << KN_TILE_ROWS);
    }
    /* A row or an entry has one task. Each axis over those has its tile's bit, if anything varies along it.
     */
    if (c->form->task_table != KN_NONE && varies.tiles & ~((uint64_t)1 << KN_TILE_TASK))
        varies.tiles &= ~((uint64_t)1 << KN_TILE_TASK);
    double count = 1;
    for (int axis = 0; axis < c->stage->rank; axis++) {
        if (!has_bit(varies.axes, axis)) continue;
        count *= extent_of(c, axis);
        int tile = c->stage->axes[axis].tile;
        if (tile != KN_NONE) varies.tiles &= ~((uint64_t)1 << tile);
    }
    for (int tile = 0; tile < c->form->tile_count; tile++) {
        if (has_bit(varies.tiles, tile)) count *= c->tile_counts[tile];
    }
    return count;
}

/* Adds the variation of each of some terms. */
static variation with_terms(variation own, const variation *terms, const int *args, int count) {
    for (int i = 0; i < count; i++) {
        own.axes |= terms[args[i]].axes;
        own.tiles |= terms[args[i]].tiles;
    }
    return own;
}

static variation variation_of(const counter *c, const kn_access_form *access) {
    variation varies = {0};
    for (int axis = 0; axis < c->stage->rank; axis++)
        varies.axes |= (uint64_t)(number(c, access->strides[axis]) != 0) << axis;
    for (int tile = 0; tile < c->form->tile_count; tile++)
        varies.tiles |= (uint64_t)(number(c, access->tile_strides[tile]) != 0) << tile;
    return varies;
}

static void add_region(counter *c, const kn_access_form *access, variation varies, bool is_written) {
    if (access->space != KN_SPACE_BUFFER) return;
    const kn_pointer *pointer = &c->step->buffers[access->start.value];
    if (pointer->home == KN_HOME_SCALARS) return;
    double size = kn_size(access->dtype), start = (double)pointer->offset;
    region added = {pointer->home, pointer->index, is_written, start, start, count_values(c, varies) * size};
    if (!access->index_count) {
        for (int axis = 0; axis < c->stage->rank; axis++) {
            double reach = number(c, access->strides[axis]) * fmax(extent_of(c, axis) - 1, 0);
            *(reach < 0 ? &added.low : &added.high) += reach;
        }
        /* The parts of a split reduction reach further than its axes show. */
        added.high = fmax(added.high + size, added.low + added.bytes * is_written);
    }
    KN_PUSH(c->arena, c->regions, added);
}

static variation count_term(counter *c, const kn_term *term, const variation *earlier) {
    if (term->kind == KN_TERM_CONSTANT) return (variation){0};
    if (term->kind == KN_TERM_OPERATION || term->kind == KN_TERM_CALL) {
        int arity = term->kind == KN_TERM_CALL ? 2 : kn_ops[term->op].arity;
        variation varies = with_terms((variation){0}, earlier, term->args, arity);
        c->operations += count_values(c, varies);
        return varies;
    }
    const kn_access_form *access = &c->stage->accesses[term->access];
    variation varies = with_terms(variation_of(c, access), earlier, term->args, access->index_count);
    add_region(c, access, varies, false);
    return varies;
}

static void count_stage(counter *c) {
    const kn_stage_form *stage = c->stage;
    variation *terms = KN_NEW(c->arena, variation, stage->term_count);
    for (int i = 0; i < stage->term_count; i++) terms[i] = count_term(c, &stage->terms[i], terms);
    for (const kn_result *result = stage->results; result < stage->results + stage->result_count; result++) {
        if (result->reduces || result->accumulates) c->operations += count_values(c, (variation){UINT64_MAX});
        const kn_access_form *store = &stage->accesses[result->access];
        variation varies = with_terms(variation_of(c, store), terms, result->indices, store->index_count);
        add_region(c, store, varies, true);
        if (result->accumulates) add_region(c, store, varies, false);
        if (result->best_access == KN_NONE) continue;
        add_region(c, &stage->accesses[result->best_access], varies, true);
        if (result->accumulates) add_region(c, &stage->accesses[result->best_access], varies, false);
    }
    if (stage->pointers == KN_NONE) return;
    const kn_access_form *pointers = &stage->accesses[stage->pointers];
    add_region(c, pointers, variation_of(c, pointers), false);
}

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_buffers(const region *a, const region *b) {
    if (a->home != b->home) return COMPARE(a->home, b->home);
    return a->index != b->index ? COMPARE(a->index, b->index) : COMPARE(a->is_written, b->is_written);
}

static int compare_regions(const void *left, const void *right) {
    const region *a = left, *b = right;
    if (compare_buffers(a, b)) return compare_buffers(a, b);
    if (a->low != b->low) return COMPARE(a->low, b->low);
    return a->high != b->high ? COMPARE(a->high, b->high) : COMPARE(a->bytes, b->bytes);
}

/* Equal regions are one, as when two stages read an operand. Others that overlap, as x[1:] and x[:-1] do,
 * count for no more than the range that they cover together. */
static double count_bytes(region *regions, size_t count) {
    if (count) qsort(regions, count, sizeof *regions, compare_regions);
    double total = 0;
    for (size_t first = 0, next = 0; first < count; first = next) {
        region joined = regions[first];
        for (next = first + 1; next < count; next++) {
            const region *other = &regions[next];
            if (compare_regions(other, other - 1) == 0) continue;
            if (compare_buffers(other, &joined) || other->low >= joined.high || other->low == other->high)
                break;
            joined.high = fmax(joined.high, other->high);
            joined.bytes += other->bytes;
        }
        total += joined.low == joined.high ? joined.bytes : fmin(joined.bytes, joined.high - joined.low);
    }
    return total;
}

static uint64_t saturated(double count) {
    return count < 0x1p64 ? (uint64_t)count : UINT64_MAX;
}

kn_workload kn_count_workload(kn_arena *arena, const kn_step *step, const int64_t *task_table) {
    counter c = {arena, step, &step->kernel->form};
    measure_tiles(&c, task_table);
    for (c.stage = c.form->stages; c.stage < c.form->stages + c.form->stage_count; c.stage++) count_stage(&c);
    return (kn_workload){saturated(count_bytes(c.regions.items, c.regions.count)), saturated(c.operations)};
}
