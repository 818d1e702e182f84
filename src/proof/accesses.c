/* Proves that an access stays within its buffer. Its address is a sum with one part for each axis and each
 * index. The parts vary independently, so the address ranges over the sum of their ranges. */
#include "proof/claims.h"
#include "support/integers.h"

static void include(kn_reach *reach, __int128 value) {
    reach->low = KN_MIN(reach->low, value);
    reach->high = KN_MAX(reach->high, value);
}

static void add(kn_reach *sum, kn_reach part) {
    sum->low += part.low;
    sum->high += part.high;
}

/* Of stride * i, for i in [0, count). */
static kn_reach multiples(int64_t stride, int64_t count) {
    kn_reach reach = {0, 0};
    include(&reach, (__int128)stride * (count - 1));
    return reach;
}

/* Of tile_stride * tile + stride * point. That is linear, so it is least and greatest at the first and last
 * points of the first tile, of the last one, or of the last that has the full extent. */
static kn_reach along_axis(const kn_tiling *tiling, int64_t tile_stride, int64_t stride) {
    /* A listed tile is numbered by its first point. */
    int64_t last = tiling->is_listed ? tiling->total - 1 : tiling->count - 1;
    int64_t last_extent = tiling->is_listed ? 1 : tiling->last_extent;
    int64_t last_full = tiling->is_listed ? tiling->total - tiling->longest : KN_MAX(last - 1, 0);
    kn_reach reach = multiples(stride, tiling->is_listed ? tiling->longest : tiling->extent);
    if (last == 0) return reach;
    add(&reach, multiples(tile_stride, last_full + 1));
    include(&reach, (__int128)tile_stride * last);
    include(&reach, (__int128)tile_stride * last + (__int128)stride * (last_extent - 1));
    return reach;
}

/* The bytes of an array, from its data. */
static kn_reach bytes_of_array(const kerna_array *array) {
    kn_reach reach = {0, kn_size(array->dtype) - 1};
    for (int axis = 0; axis < array->rank; axis++) {
        if (array->shape[axis] == 0) return (kn_reach){0, -1};
        add(&reach, multiples(array->strides[axis], array->shape[axis]));
    }
    return reach;
}

/* What an access to the buffer may touch, from the start of its home. */
static kn_reach bytes_of(const kn_fusion *fusion, const kn_buffer *buffer) {
    const kn_plan_request *request = fusion->request;
    switch (buffer->home) {
    case KN_HOME_INPUT: return bytes_of_array(&request->inputs[buffer->index]);
    case KN_HOME_OUTPUT: return bytes_of_array(&request->outputs[buffer->index]);
    case KN_HOME_SCALARS:
        return (kn_reach){0, (__int128)(request->lowered->scalar_count * sizeof(uint64_t)) - 1};
    case KN_HOME_TEMPORARY:
        return (kn_reach){buffer->offset,
                          KN_MIN(buffer->offset + buffer->bytes, fusion->temporary_bytes) - 1};
    default: return (kn_reach){buffer->offset, buffer->offset + buffer->bytes - 1};
    }
}

static int64_t start_of(const kn_claim *claim, const kn_access_form *access) {
    if (access->space == KN_SPACE_SCRATCH) return kn_claimed(claim, access->start);
    return claim->binding->pointers.items[access->start.value].offset;
}

/* A tiled axis that the stage lacks must not move the access, except for the number of a sparse task. */
static const char *add_other_tiles(const kn_claim *claim, const kn_access_form *access, kn_reach *reach) {
    const kn_form *form = &claim->binding->form;
    uint64_t own = 0;
    for (int axis = 0; axis < claim->form->rank; axis++) {
        if (claim->form->axes[axis].tile != KN_NONE) own |= UINT64_C(1) << claim->form->axes[axis].tile;
    }
    for (int tile = 0; tile < form->tile_count; tile++) {
        int64_t stride = kn_claimed(claim, access->tile_strides[tile]);
        if (own >> tile & 1 || stride == 0) continue;
        if (form->task_table == KN_NONE || tile != KN_TILE_TASK)
            return "an access moves with another stage's tiles";
        add(reach, multiples(stride, claim->binding->task_count));
    }
    return NULL;
}

/* kernel/lookahead.c loads later indices. It keeps within the tile only if the axis is not unrolled. */
static bool looks_ahead_safely(const kn_claim *claim, const kn_access_form *access) {
    if (!access->index_count || kn_is_fixed(access->prefetch.distance, 0)) return true;
    int axis = access->prefetch.axis;
    return kn_claimed(claim, access->prefetch.distance) > 0 &&
           (axis == claim->shape.vector_axis || claim->axes[axis].width == 1);
}

/* An empty row at the tile's end takes a whole step from there. */
static bool runs_past_tile(const kn_claim *claim, int axis) {
    int loop = claim->axes[axis].inner_loop;
    return loop != KN_NONE && claim->form->loops[loop].tail == KN_TAIL_PADDED;
}

/* A sliver is found by the number of its vector, so all stages must cut the axis into the same vectors. */
static bool steps_by_slivers(const kn_claim *claim, const kn_access_form *access) {
    int last = claim->form->rank - 1;
    const kn_proved_axis *axis = &claim->axes[last];
    if (claim->shape.vector_axis != last || claim->shape.lanes != access->sliver_lanes ||
        claim->shape.is_packed || axis->inner_loop == KN_NONE)
        return false;
    const kn_loop_form *loop = &claim->form->loops[axis->inner_loop];
    return (loop->tail == KN_TAIL_NONE || loop->tail == KN_TAIL_OVERLAP) && !loop->narrow_lanes &&
           !kn_staging_of_kind(claim->form, KN_STAGING_RUN) &&
           (axis->tiling.count == 1 || axis->tiling.extent % access->sliver_lanes == 0);
}

/* The same tiles, up to the first point of their last slivers. */
static kn_tiling starts_of_slivers(kn_tiling tiling, int lanes) {
    tiling.extent = kn_round_up(tiling.extent, lanes) - lanes + 1;
    tiling.last_extent = kn_round_up(tiling.last_extent, lanes) - lanes + 1;
    return tiling;
}

const char *kn_prove_access(const kn_claim *claim, int index) {
    static const char *const flaws[] = {[KN_HOME_INPUT] = "a load leaves its input",
                                        [KN_HOME_OUTPUT] = "an access leaves its output",
                                        [KN_HOME_SCALARS] = "a load leaves the scalars",
                                        [KN_HOME_TABLE] = "a load leaves its table",
                                        [KN_HOME_TEMPORARY] = "an access leaves its temporary",
                                        [KN_HOME_SCRATCH] = "an access leaves its tile of scratch"};
    const kn_access_form *form = &claim->form->accesses[index];
    const kn_access *access = &claim->stage->accesses.items[index];
    int64_t start = start_of(claim, form), size = kn_size(form->dtype);
    /* A row ends where the next one starts, so one more pointer is loaded. */
    kn_reach reach = {start, (__int128)start + (index == claim->form->pointers ? 2 : 1) * size - 1};
    for (int axis = 0; axis < claim->form->rank; axis++) {
        int64_t stride = kn_claimed(claim, form->strides[axis]);
        int64_t tile_stride = kn_claimed_tile_stride(claim, form, axis);
        kn_tiling tiling = claim->axes[axis].tiling;
        if (form->sliver_lanes && axis == claim->form->rank - 1) {
            if (!steps_by_slivers(claim, form))
                return "a loop's vectors are not the slivers that it reads or writes";
            tiling = starts_of_slivers(tiling, form->sliver_lanes);
            add(&reach, multiples(size, form->sliver_lanes));
        }
        if (stride || tile_stride) add(&reach, along_axis(&tiling, tile_stride, stride));
        if (runs_past_tile(claim, axis)) add(&reach, multiples(stride, claim->axes[axis].width + 1));
    }
    for (int i = 0; i < form->index_count; i++)
        add(&reach, multiples(kn_claimed(claim, form->index_strides[i]), access->index_counts[i]));
    const char *flaw = claim->binding->form.tile_count ? add_other_tiles(claim, form, &reach) : NULL;
    if (flaw) return flaw;
    if (!looks_ahead_safely(claim, form)) return "a prefetch loads an index from outside its tile";
    kn_reach allowed = bytes_of(claim->proof->fusion, access->buffer);
    return reach.low >= allowed.low && reach.high <= allowed.high ? NULL : flaws[access->buffer->home];
}
