/* For operands too large for the cache: which loads are prefetched, and how far ahead. */
#include "fuse/stage.h"

/* The bytes that the innermost loops cover without a gap. `next` gets the stride that ends the run, or 0. */
static int64_t run_bytes(const kn_stage *stage, const kn_access *access, int64_t *next) {
    int64_t run = kn_size(access->dtype);
    int64_t last = 0;
    *next = 0;
    for (int axis = stage->rank - 1; axis >= 0; axis--) {
        int64_t stride = access->strides[axis];
        if (!stride || stage->axes[axis].most == 1) continue;
        if (llabs(stride) != run || (last && (last < 0) != (stride < 0))) {
            *next = stride;
            break;
        }
        last = stride;
        run *= stage->axes[axis].most;
    }
    return run;
}

/* A block of short rows is read column by column, so only the next block is surely ahead. Else 0. */
static int64_t column_block_bytes(const kn_stage *stage, const kn_access *load) {
    const kn_schedule *schedule = &stage->schedule;
    for (const kn_loop *loop = schedule->loops; loop < schedule->loops + schedule->block_at; loop++) {
        int64_t stride = load->strides[loop->axis];
        if (loop->kind == KN_LOOP_BLOCKS && stage->axes[loop->axis].reduced &&
            loop->axis != schedule->vector_axis && llabs(stride) < KN_RUN_BYTES / 2)
            return loop->size * stride;
    }
    return 0;
}

static int64_t distance_ahead(const kn_stage *stage, const kn_access *load) {
    const kn_schedule *schedule = &stage->schedule;
    int64_t along = load->strides[schedule->vector_axis], next = 0;
    if (stage->fills_panel) return along * schedule->lanes * 2;
    if (!along || llabs(along) > (int64_t)kn_size(load->dtype) * KN_MAX(schedule->copies, KN_MAX_STEP))
        return 0;
    int64_t block = column_block_bytes(stage, load), run = run_bytes(stage, load, &next);
    if (block) return block * kn_ceiling_divide(KN_PREFETCH_BYTES, llabs(block));
    if (next && run >= KN_LINE_BYTES && run < KN_RUN_BYTES)
        return next * kn_ceiling_divide(KN_PREFETCH_BYTES, run);
    return along > 0 ? KN_PREFETCH_BYTES : -KN_PREFETCH_BYTES;
}

/* Of the stages that read a buffer, the slowest has the time to fetch the next tile. */
static int64_t next_tile(const kn_kernel *kernel, const kn_stage *stage, const kn_access *load) {
    KN_EACH(other, kernel->stages) {
        double excess = kn_cycles(*other) - kn_cycles(stage);
        if (kn_touches(*other, load->buffer) &&
            (excess > 0 || (excess == 0 && (*other)->index > stage->index)))
            return 0;
    }
    return distance_ahead(stage, load) ? load->tile_strides[kernel->tile_count - 1] : 0;
}

/* Rows picked from a large table defeat the hardware's prefetcher, but the coming indices are at hand. */
static void look_ahead(const kn_stage *stage, kn_access *access) {
    const kn_schedule *schedule = &stage->schedule;
    int row = kn_row_axis(stage, access);
    if (access->index_reach < KN_FAR_TABLE_BYTES || row == KN_NONE) return;
    uint64_t axes = kn_index_axes(stage, access);
    int64_t size = kn_size(access->dtype),
            bytes = KN_MIN(stage->axes[row].most * size, KN_WHOLE_ROW_BYTES + 1);
    bool follows = bytes > KN_WHOLE_ROW_BYTES && row == schedule->vector_axis;
    access->lookahead.bytes = (int)(follows ? schedule->lanes * size : kn_round_up(bytes, KN_CHUNK_BYTES));
    access->lookahead.row_axis = follows ? KN_NONE : row;
    int64_t ahead =
        kn_ceiling_divide(KN_TABLE_PREFETCH_BYTES, KN_MAX(access->lookahead.bytes, KN_LINE_BYTES));
    for (int axis = stage->rank - 1; axis >= 0 && !access->prefetch; axis--) {
        if (!(axes >> axis & 1)) continue;
        bool is_outermost = !(axes & ((UINT64_C(1) << axis) - 1));
        if (axis != schedule->unrolled_axis && (stage->axes[axis].most >= 4 * ahead || is_outermost)) {
            access->prefetch = ahead;
            access->lookahead.axis = axis;
        }
        ahead = kn_ceiling_divide(ahead, stage->axes[axis].most);
    }
}

void kn_choose_prefetches(const kn_planner *p, kn_kernel *kernel) {
    if (p->request->general) return;
    KN_EACH(stage, kernel->stages) {
        KN_EACH(access, (*stage)->accesses) look_ahead(*stage, access);
    }
    if (!kernel->is_streaming) return;
    bool has_panel = false;
    KN_EACH(item, kernel->stages) {
        kn_stage *stage = *item;
        has_panel |= stage->fills_panel;
        KN_EACH(access, stage->accesses) {
            if (access->stores || access->index_count || !kn_is_large(stage, access)) continue;
            if (kernel->reuses && kernel->tile_count && !has_panel)
                access->prefetch = next_tile(kernel, stage, access);
            else if (!stage->why_streams)
                access->prefetch = distance_ahead(stage, access);
        }
    }
}
