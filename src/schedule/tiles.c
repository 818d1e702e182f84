/* Cuts a kernel's shared axes into tiles: enough of them for the threads, small enough for the cache where
 * stages hand data on, and long enough for vectors and prefetchers. */
#include "fuse/stage.h"

#include <math.h>

static bool moves_with_tiles(const kn_stage *stage, const kn_access *access) {
    for (int i = 0; i < stage->rank; i++) {
        if (stage->axes[i].shared != KN_NONE && access->strides[i]) return true;
    }
    return false;
}

/* The size of all that one stage touches and a later one touches again. */
static double reused_bytes(const kn_kernel *kernel) {
    double bytes = 0;
    KN_EACH(stage, kernel->stages) {
        KN_EACH(access, (*stage)->accesses) {
            bool is_first = true, recurs = false;
            KN_EACH(other, kernel->stages) {
                if (other != stage && kn_touches(*other, access->buffer))
                    *(other < stage ? &is_first : &recurs) = other > stage;
            }
            if (is_first && recurs && moves_with_tiles(*stage, access))
                bytes += (double)kn_footprint(*stage, access);
        }
    }
    return bytes;
}

/* The size of the kernel's operands, each counted once, by its largest access. */
static double operand_bytes(const kn_kernel *kernel, double *written) {
    double bytes = 0;
    KN_EACH(stage, kernel->stages) {
        KN_EACH(access, (*stage)->accesses) {
            kn_buffer *buffer = access->buffer;
            if (!buffer || buffer->home == KN_HOME_SCRATCH) continue;
            int64_t before = buffer->counted.by == kernel ? buffer->counted.bytes : 0;
            buffer->counted.by = kernel;
            buffer->counted.bytes = KN_MAX(before, kn_footprint(*stage, access));
            bytes += (double)(buffer->counted.bytes - before);
            *written += access->stores ? (double)(buffer->counted.bytes - before) : 0;
        }
    }
    return bytes;
}

const kn_stage *kn_measure(const kn_planner *p, kn_kernel *kernel) {
    double written = 0, bytes = p->request->general ? 0 : operand_bytes(kernel, &written);
    kernel->is_streaming = bytes >= KN_STREAMING_BYTES;
    kernel->mixes_stores = bytes < 2.0 * KN_BYPASS_BYTES && written > 0.75 * bytes;
    bool plain_stores_win = kernel->mixes_stores && p->request->target == KN_X86_64_V4;
    kernel->bypasses_cache = bytes >= KN_BYPASS_BYTES && !plain_stores_win;
    const kn_stage *main = kernel->stages.items[0];
    KN_EACH(stage, kernel->stages) {
        kernel->cycles += kn_cycles(*stage);
        main = kn_point_count(*stage) >= kn_point_count(main) || kn_is_split(*stage) ? *stage : main;
    }
    return main;
}

/* `roomy` is the most that the cache allows, for wishes that are less than needs. */
static int64_t least_for_stage(const kn_stage *stage, int axis, int64_t roomy) {
    const kn_schedule *schedule = &stage->schedule;
    int64_t least = KN_MIN(kn_long_run_extent(stage, axis), roomy);
    if (stage->fills_panel && (axis == schedule->vector_axis || axis == schedule->unrolled_axis)) {
        int bytes = axis == schedule->vector_axis ? KN_PANEL_WRITE_BYTES : KN_PANEL_READ_BYTES;
        least = KN_MIN(bytes / kn_widest_size(stage), KN_PANEL_POINTS);
        return axis == schedule->vector_axis ? least : KN_MAX(KN_MIN(least, roomy), KN_MAX_COPIES);
    }
    return axis == schedule->vector_axis ? KN_MAX(least, KN_MAX_LANES) : least;
}

static int64_t least_tile(const kn_kernel *kernel, const kn_stage *main, const kn_axis *shared,
                          double roomy) {
    int64_t least = 1;
    KN_EACH(item, kernel->stages) {
        const kn_stage *stage = *item;
        int axis = kn_shared_axis(stage, shared->shared);
        if (axis == stage->schedule.unrolled_axis) least = KN_MAX(least, KN_MAX_COPIES);
        if (kn_point_count(stage) >= kn_point_count(main) / 8 || stage->fills_panel)
            least =
                KN_MAX(least, least_for_stage(stage, axis, (int64_t)KN_MIN(roomy, (double)shared->extent)));
    }
    return KN_MIN(least, shared->extent);
}

static bool is_free(const kn_axis *axis) {
    return axis->shared != KN_NONE && !axis->parts.count;
}

/* Gives each axis the least that it needs, and what is left of `wanted` to the inner ones first. */
static void cut_axes(const kn_kernel *kernel, const kn_stage *main, double wanted, double roomy,
                     kn_cut *cuts) {
    int64_t least[KN_MAX_RANK];
    for (int i = main->rank - 1; i >= 0; i--) {
        least[i] = is_free(&main->axes[i]) ? least_tile(kernel, main, &main->axes[i], roomy) : 1;
        wanted /= (double)least[i];
        roomy /= (double)least[i];
    }
    for (int i = main->rank - 1; i >= 0; i--) {
        const kn_axis *axis = &main->axes[i];
        cuts[i] = axis->parts;
        if (!is_free(axis)) continue;
        wanted *= (double)least[i];
        cuts[i] = kn_cut_axis(
            axis->extent, KN_MAX((int64_t)KN_MIN(ceil(wanted), (double)axis->extent), least[i]), least[i]);
        wanted /= (double)cuts[i].extent;
    }
}

static void apply_cuts(kn_planner *p, kn_kernel *kernel, const kn_stage *main, const kn_cut *cuts) {
    int tiles[KN_MAX_RANK]; /* by shared axis */
    kernel->tiles = KN_NEW(p->arena, kn_cut, main->rank);
    kernel->task_count = 1;
    for (int i = 0; i < main->rank; i++) {
        int shared = main->axes[i].shared;
        if (shared == KN_NONE) continue;
        tiles[shared] = cuts[i].count > 1 || p->request->general ? kernel->tile_count : KN_NONE;
        if (tiles[shared] != KN_NONE) kernel->tiles[kernel->tile_count++] = cuts[i];
        kernel->task_count *= cuts[i].count;
    }
    KN_EACH(stage, kernel->stages) {
        for (kn_axis *axis = (*stage)->axes; axis < (*stage)->axes + (*stage)->rank; axis++) {
            axis->tile = axis->shared == KN_NONE ? KN_NONE : tiles[axis->shared];
            kn_cut cut =
                axis->tile == KN_NONE ? (kn_cut){1, axis->extent, axis->extent} : kernel->tiles[axis->tile];
            axis->least = KN_MIN(cut.extent, cut.last_extent);
            axis->most = KN_MAX(cut.extent, cut.last_extent);
        }
    }
}

void kn_choose_tiles(kn_planner *p, kn_kernel *kernel) {
    const kn_stage *main = kn_measure(p, kernel);
    double points = 1, parts = 1;
    for (int i = 0; i < main->rank; i++) {
        const kn_axis *axis = &main->axes[i];
        parts *= axis->parts.count ? (double)axis->parts.count : 1;
        points *= is_free(axis) ? (double)axis->extent : 1;
    }
    /* Both count the points of the shared axes in a tile. */
    int64_t tasks = (int64_t)KN_MIN(kernel->cycles / KN_TASK_CYCLES, (double)KN_MAX_TASKS);
    double wanted = points * parts / (double)kn_power_of_two_below(tasks);
    double reused = reused_bytes(kernel) / parts + 1;
    double roomy = points * KN_L2_TILE_BYTES / reused;
    kernel->reuses =
        points * KN_L1_TILE_BYTES / reused < wanted && reused * parts * 4 > (double)kn_point_count(main);
    wanted = KN_MIN(wanted, points * KN_L1_TILE_BYTES / reused);

    kn_cut cuts[KN_MAX_RANK] = {0};
    cut_axes(kernel, main, wanted, roomy, cuts);
    apply_cuts(p, kernel, main, cuts);
}
