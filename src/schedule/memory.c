/* Places the tiles that a kernel's stages hand on, and its streams, in a thread's scratch. */
#include "fuse/stage.h"
#include "runtime/stream.h"

int64_t kn_add_bytes(int64_t offset, int64_t bytes) {
    if (bytes > INT64_MAX / (INT64_C(4) * KN_MAX_BUFFERS * KN_MAX_BUFFERS) - offset)
        kn_raise(KERNA_ERROR_LIMIT, "the temporary arrays of this call pass the limit of 8 TiB");
    return offset + kn_round_up(bytes, KN_LINE_BYTES);
}

/* Maps an offset in a dense buffer to one in which an axis of `period` bytes has shrunk to `shrunk`. */
static int64_t shrink(int64_t offset, int64_t period, int64_t shrunk) {
    return offset / period * shrunk + offset % period;
}

static void shrink_axis(kn_kernel *kernel, kn_buffer *buffer, int64_t period, int64_t shrunk) {
    buffer->bytes = shrink(buffer->bytes, period, shrunk);
    KN_EACH(stage, kernel->stages) {
        KN_EACH(access, (*stage)->accesses) {
            if (access->buffer != buffer) continue;
            access->offset = shrink(access->offset, period, shrunk);
            for (int i = 0; i < (*stage)->rank; i++)
                access->strides[i] = shrink(access->strides[i], period, shrunk);
        }
    }
}

static void shrink_to_tile(kn_kernel *kernel, const kn_stage *writer, const kn_access *store) {
    for (int i = 0; i < writer->rank; i++) {
        const kn_axis *axis = &writer->axes[i];
        if (axis->shared == KN_NONE || store->strides[i] == 0) continue;
        int64_t stride = store->strides[i], shrunk = stride * axis->most;
        /* Rows an odd number of lines apart spread over all of the cache's sets. */
        if (writer->fills_panel && i == writer->rank - 1)
            shrunk = (kn_ceiling_divide(shrunk, KN_LINE_BYTES) | 1) * KN_LINE_BYTES;
        shrink_axis(kernel, store->buffer, stride * axis->extent, shrunk);
    }
    store->buffer->offset = kernel->scratch_bytes;
    kernel->scratch_bytes = kn_add_bytes(kernel->scratch_bytes, store->buffer->bytes);
}

static int64_t *tile_strides(kn_planner *p, const kn_stage *stage, const kn_access *access) {
    int64_t *strides = KN_NEW(p->arena, int64_t, stage->kernel->tile_count);
    for (int i = 0; i < stage->rank; i++) {
        const kn_axis *axis = &stage->axes[i];
        if (axis->tile == KN_NONE || (access->buffer && access->buffer->home == KN_HOME_SCRATCH)) continue;
        strides[axis->tile] = access->strides[i] * stage->kernel->tiles[axis->tile].extent +
                              (axis->parts.count ? access->part_stride : 0);
    }
    if (stage->background) strides[KN_TILE_TASK] = access->part_stride;
    return strides;
}

void kn_lay_out_tiles(kn_planner *p, kn_kernel *kernel) {
    KN_EACH(stage, kernel->stages) {
        KN_EACH(access, (*stage)->accesses) {
            if (access->stores && access->buffer->home == KN_HOME_SCRATCH)
                shrink_to_tile(kernel, *stage, access);
            access->tile_strides = tile_strides(p, *stage, access);
        }
    }
    kernel->totals_offset = kernel->scratch_bytes;
}

/* A store that straddles two pages is very slow, so a stream's usual run lies within one. */
void kn_place_streams(kn_kernel *kernel) {
    const int64_t run_start = (int64_t)offsetof(kn_stream, run) % KN_PAGE_BYTES;
    int64_t first = kn_round_up(kernel->scratch_bytes, KN_PAGE_BYTES) + KN_PAGE_BYTES / 8 - run_start;
    int64_t next = first;
    KN_EACH(stage, kernel->stages) {
        KN_EACH(access, (*stage)->accesses) {
            access->stream_offset = next;
            next += access->stream_count * (int64_t)sizeof(kn_stream);
        }
    }
    if (next > first) kernel->scratch_bytes = next;
}
