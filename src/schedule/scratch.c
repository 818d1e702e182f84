/* A thread's scratch holds the tiles that a kernel's stages hand on, then one stage's totals at a time, and
 * then the streams. */
#include "runtime/stream.h"
#include "schedule/rules.h"

/* Maps an offset in a dense buffer to one in which an axis of `period` bytes has shrunk to `shrunk`. */
static int64_t shrink(int64_t offset, int64_t period, int64_t shrunk) {
    return offset / period * shrunk + offset % period;
}

static void shrink_axis(kn_schedule *schedule, kn_buffer *buffer, int64_t period, int64_t shrunk) {
    buffer->bytes = shrink(buffer->bytes, period, shrunk);
    KN_EACH(nest, schedule->nests) {
        KN_EACH(access, nest->stage->accesses) {
            if (access->buffer != buffer) continue;
            access->offset = shrink(access->offset, period, shrunk);
            for (int i = 0; i < nest->stage->rank; i++)
                access->strides[i] = shrink(access->strides[i], period, shrunk);
        }
    }
}

/* The buffer is laid out for the whole value so far. Each shared axis shrinks to its longest tile. */
static void shrink_to_tile(const kn_nest *writer, const kn_access *store) {
    const kn_stage *stage = writer->stage;
    for (int i = 0; i < stage->rank; i++) {
        if (stage->axes[i].shared == KN_NONE || store->strides[i] == 0) continue;
        int64_t extent = stage->axes[i].extent, tile = kn_longest_tile(writer, i);
        if (stage->packs) {
            extent = kn_packed_extent(stage, store, i, extent);
            tile = kn_packed_extent(stage, store, i, tile);
        }
        int64_t period = store->strides[i] * extent, shrunk = store->strides[i] * tile;
        /* Many rows of a panel are written at once. An odd number of lines apart, they use all of the cache's
         * sets. */
        if (stage->fills_panel && !stage->packs && i == stage->rank - 1)
            shrunk = (kn_ceiling_divide(shrunk, KN_LINE_BYTES) | 1) * KN_LINE_BYTES;
        /* A stencil's rows are a little short of a round length, so each is moved to the start of a line. */
        if (writer->schedule->kernel->has_halos && i > 0 && i == stage->rank - 1)
            shrunk = kn_round_up(shrunk, KN_LINE_BYTES);
        if (shrunk != period) shrink_axis(writer->schedule, store->buffer, period, shrunk);
    }
}

/* Room for a vector past a tile of entries, for KN_TAIL_PADDED. */
static int64_t padding_for(const kn_stage *stage, const kn_access *store) {
    for (int i = 0; i < stage->rank; i++) {
        if (stage->axes[i].role == KN_ROLE_ENTRIES) return KN_VECTOR_POINTS * store->strides[i];
    }
    return 0;
}

void kn_stage_tiles(kn_nest *nest) {
    KN_EACH(store, nest->stage->accesses) {
        if (!store->stores || !kn_is_in_scratch(store)) continue;
        shrink_to_tile(nest, store);
        store->buffer->bytes += padding_for(nest->stage, store);
        kn_add_staging(nest, (kn_staging){KN_STAGING_TILE, nest->first_stepping,
                                          (int)(store - nest->stage->accesses.items),
                                          .bytes = store->buffer->bytes});
    }
}

/* Each step along the depth now passes a whole vector. The stride along the columns stays, and counts only
 * whole vectors. */
void kn_interleave_slivers(kn_nest *nest) {
    const kn_stage *stage = nest->stage;
    KN_EACH(access, stage->accesses) {
        for (int axis = 0; access->sliver_lanes && axis < stage->rank; axis++) {
            if (stage->axes[axis].side == KN_SIDE_DEPTH) access->strides[axis] *= access->sliver_lanes;
        }
    }
}

/* Places the stagings of a kind one after another from `start` on. Returns their end, or 0 if there are none.
 */
static int64_t place_in_turn(kn_schedule *schedule, kn_staging_kind kind, int64_t start) {
    int64_t end = 0;
    KN_EACH(nest, schedule->nests) {
        KN_EACH(staging, nest->stagings) {
            if (staging->kind != kind) continue;
            staging->offset = start;
            if (kind == KN_STAGING_TILE) nest->stage->accesses.items[staging->access].buffer->offset = start;
            start = end = kn_add_bytes(start, staging->bytes);
        }
    }
    return end;
}

void kn_lay_out_scratch(kn_schedule *schedule) {
    int64_t tiles_end = place_in_turn(schedule, KN_STAGING_TILE, 0), totals_end = tiles_end;
    KN_EACH(nest, schedule->nests) {
        kn_staging *totals = kn_find_staging(nest, KN_STAGING_TOTALS);
        if (!totals) continue;
        totals->offset = tiles_end;
        totals_end = KN_MAX(totals_end, kn_add_bytes(tiles_end, totals->bytes));
    }
    /* A store that straddles two pages is very slow, so the first stream's run starts early in a page. */
    const int64_t run_in_page = (int64_t)offsetof(kn_stream, run) % KN_PAGE_BYTES;
    int64_t first_stream = kn_round_up(totals_end, KN_PAGE_BYTES) + KN_PAGE_BYTES / 8 - run_in_page;
    int64_t streams_end = place_in_turn(schedule, KN_STAGING_RUN, first_stream);
    schedule->scratch_bytes = KN_MAX(totals_end, streams_end);
}
