/* Cuts a kernel's shared axes into tiles. There should be enough of them for the threads. Where stages hand
 * data on, they should be small enough for the cache. And each should be long enough for whole vectors and
 * for the hardware's prefetcher.
 *
 * An axis is *free* if it is shared, and not cut already into the parts of a reduction. A tile's *volume* is
 * the product of its extents along the free axes. */
#include "schedule/rules.h"

#include <math.h>

static bool is_free(const kn_nest *nest, int axis) {
    return nest->stage->axes[axis].shared != KN_NONE && !kn_task_loop(nest, axis);
}

/* What the tiles cut of an axis. */
static int64_t without_halo(const kn_nest *nest, int axis) {
    return nest->stage->axes[axis].extent - nest->stage->axes[axis].halo;
}

kn_nest *kn_main_nest(const kn_schedule *schedule) {
    kn_nest *main = schedule->nests.items;
    KN_EACH(nest, schedule->nests) {
        if (nest->points >= main->points || nest->stage->split_axis != KN_NONE) main = nest;
    }
    return main;
}

static bool moves_with_tiles(const kn_stage *stage, const kn_access *access) {
    for (int i = 0; i < stage->rank; i++) {
        if (stage->axes[i].shared != KN_NONE && access->strides[i]) return true;
    }
    return false;
}

static bool any_touches(const kn_nest *first, const kn_nest *end, const kn_buffer *buffer) {
    for (const kn_nest *nest = first; nest < end; nest++) {
        if (kn_touches(nest->stage, buffer)) return true;
    }
    return false;
}

double kn_reused_bytes(const kn_schedule *schedule) {
    const kn_nest *first = schedule->nests.items, *end = first + schedule->nests.count;
    double bytes = 0;
    for (const kn_nest *nest = first; nest < end - 1; nest++) {
        KN_EACH(access, nest->stage->accesses) {
            if (moves_with_tiles(nest->stage, access) && !any_touches(first, nest, access->buffer) &&
                any_touches(nest + 1, end, access->buffer))
                bytes += (double)kn_footprint(nest->stage, access);
        }
    }
    return bytes;
}

/* A stage that is a good part of the kernel's work also needs whole vectors and long runs of memory. */
static kn_tile_wish wish_of(const kn_nest *nest, const kn_nest *main, int axis) {
    kn_tile_wish wish = nest->tile_wishes[axis];
    if (nest->points < main->points / 8) return wish;
    /* A halo is computed twice, so it must be a small part of a tile. Rows that are read in part must be
     * long. */
    enum { HALOS_PER_TILE = 3 };
    wish.least = KN_MAX(wish.least, HALOS_PER_TILE * (int64_t)nest->stage->axes[axis].halo);
    if (nest->schedule->kernel->has_halos && axis == nest->stage->rank - 1 && axis > 0)
        wish.wanted =
            KN_MAX(wish.wanted, nest->schedule->thresholds->run_bytes / kn_widest_size(nest->stage));
    if (axis == kn_vector_axis(nest)) wish.least = KN_MAX(wish.least, KN_VECTOR_POINTS);
    wish.wanted = KN_MAX(wish.wanted, kn_long_run_extent(nest->schedule->thresholds, nest->stage, axis));
    return wish;
}

int64_t kn_least_tile(const kn_nest *main, int main_axis, double room) {
    const kn_axis *axis = &main->stage->axes[main_axis];
    int64_t least = 1, granted = (int64_t)KN_MIN(room, (double)axis->extent);
    KN_EACH(nest, main->schedule->nests) {
        kn_tile_wish wish = wish_of(nest, main, kn_shared_axis(nest->stage, axis->shared));
        least = KN_MAX(least, KN_MAX(wish.least, KN_MIN(wish.wanted, granted)));
    }
    return KN_MIN(least, without_halo(main, main_axis));
}

/* Gives each free axis its least tile, and what is left of the wanted volume to the inner ones first. */
static void cut_axes(kn_nest *main, double wanted_volume, double most_volume, const char *reason) {
    const kn_stage *stage = main->stage;
    int64_t least[KN_MAX_RANK];
    for (int i = stage->rank - 1; i >= 0; i--) {
        least[i] = is_free(main, i) ? kn_least_tile(main, i, most_volume) : 1;
        wanted_volume /= (double)least[i];
        most_volume /= (double)least[i];
    }
    for (int i = stage->rank - 1; i >= 0; i--) {
        if (!is_free(main, i)) continue;
        int64_t extent = without_halo(main, i);
        wanted_volume *= (double)least[i];
        int64_t wanted = (int64_t)KN_MIN(ceil(wanted_volume), (double)extent);
        kn_cut cut = kn_cut_axis(extent, KN_MAX(wanted, least[i]), least[i]);
        if (cut.count > 1) kn_cut_into_tasks(main, i, cut, reason);
        wanted_volume /= (double)cut.extent;
    }
}

bool kn_cut_tiles(kn_schedule *schedule) {
    if (schedule->kernel->segments || schedule->has_product_tiles) return false;
    const kn_thresholds *thresholds = schedule->thresholds;
    kn_nest *main = kn_main_nest(schedule);
    int64_t part_count = schedule->task_count;
    double parts = (double)part_count, whole_volume = 1;
    for (int i = 0; i < main->stage->rank; i++) {
        if (is_free(main, i)) whole_volume *= (double)main->stage->axes[i].extent;
    }

    double tasks = KN_MIN(schedule->cycles / (double)thresholds->task_cycles, (double)thresholds->max_tasks);
    double for_threads = whole_volume * parts / (double)kn_power_of_two_below((int64_t)tasks);
    double reused = kn_reused_bytes(schedule) / parts + 1;
    double for_l1 = whole_volume * (double)thresholds->l1_tile_bytes / reused;
    double for_l2 = whole_volume * (double)thresholds->l2_tile_bytes / reused;
    /* A few reused bytes, such as one for each row, are not worth arranging the reads for. */
    schedule->rereads_tiles = for_l1 < for_threads && reused * parts * 4 > (double)main->points;

    const char *reason = schedule->rereads_tiles ? "sized so that each stage finds its data in the cache"
                                                 : "shares for the threads";
    double wanted_volume = KN_MIN(for_threads, for_l1);
    if (wanted_volume < whole_volume) cut_axes(main, wanted_volume, for_l2, reason);
    return schedule->task_count > part_count;
}

static bool is_fixed_in_any_nest(const kn_schedule *schedule, int shared) {
    KN_EACH(nest, schedule->nests) {
        if (kn_has_fixed_extent(nest, kn_shared_axis(nest->stage, shared))) return true;
    }
    return false;
}

/* In a deep nest, a loop over tasks can keep LLVM from simplifying the addresses. So there only a flexible
 * schedule has one for nothing. */
void kn_give_whole_tiles(kn_schedule *schedule) {
    if (schedule->kernel->segments) return;
    kn_nest *main = kn_main_nest(schedule);
    bool is_deep = main->stage->rank > 2 && !main->stage->product && !main->stage->packs;
    for (int i = 0; i < main->stage->rank; i++) {
        const kn_axis *axis = &main->stage->axes[i];
        if (axis->shared == KN_NONE || kn_task_loop(main, i) || is_fixed_in_any_nest(schedule, axis->shared))
            continue;
        if (is_deep) kn_note_loosened(main, i);
        if (!is_deep || schedule->is_flexible)
            kn_cut_into_tasks(main, i, (kn_cut){1, without_halo(main, i), without_halo(main, i)}, NULL);
    }
}
