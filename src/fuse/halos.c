/* In a chain of stencils, each tile of a stage needs the same tile of the stage before it, and a little of
 * the next. In `h = exp(a); h[:-2] + h[1:-1] + h[2:]`, a tile of 100 results needs 102 values of `h`. The two
 * stages share a kernel all the same: each tile of `h` is 2 points longer than the kernel's, by its *halo*.
 * So a few values are computed twice, and none goes to memory. */
#include "fuse/fusion.h"
#include "fuse/measure.h"

enum { WIDEST_HALO = 128 };

void kn_find_final_readers(kn_fusion *fusion) {
    KN_EACH(stage, fusion->stages) {
        KN_EACH(load, (*stage)->accesses) {
            if (load->buffer && !load->stores) load->buffer->final_reader = *stage;
        }
    }
}

/* Two tasks compute each value of a halo, so it must go to scratch. */
static bool hands_on_only_to(const kn_stage *stage, const kn_stage *last) {
    KN_EACH(store, stage->accesses) {
        const kn_buffer *buffer = store->buffer;
        if (!store->stores) continue;
        bool has_later_reader =
            buffer->final_reader && buffer->final_reader != last && !buffer->final_reader->kernel;
        if (buffer->home != KN_HOME_TEMPORARY || buffer->is_read_by_others || has_later_reader) return false;
    }
    return true;
}

static bool has_plain_tiles(const kn_stage *stage) {
    return !stage->product && !stage->fills_panel && stage->split_axis == KN_NONE;
}

bool kn_may_take_halo(const kn_kernel *kernel, int shared, const kn_stage *stage, int axis,
                      const kn_tuning *tuning) {
    if (!kn_allows(tuning, KN_RULE_HALOS) || !has_plain_tiles(stage)) return false;
    int64_t extent = stage->axes[axis].extent;
    KN_EACH(item, kernel->stages) {
        const kn_stage *earlier = *item;
        int64_t halo = earlier->axes[kn_shared_axis(earlier, shared)].extent - extent;
        if (halo < 0 || halo > KN_MIN(WIDEST_HALO, extent / 4) || !has_plain_tiles(earlier) ||
            !hands_on_only_to(earlier, stage))
            return false;
    }
    return true;
}

bool kn_needs_halos(const kn_kernel *kernel, const kn_stage *stage) {
    const kn_stage *first = kernel->stages.items[0];
    for (int axis = 0; axis < stage->rank; axis++) {
        int shared = stage->axes[axis].shared;
        if (shared != KN_NONE && first->axes[kn_shared_axis(first, shared)].extent > stage->axes[axis].extent)
            return true;
    }
    return false;
}

/* The last stage has the shortest extents, which are those that the tiles cut. */
void kn_set_halos(kn_kernel *kernel) {
    const kn_stage *last = kernel->stages.items[kernel->stages.count - 1];
    KN_EACH(item, kernel->stages) {
        kn_stage *stage = *item;
        for (kn_axis *axis = stage->axes; axis < stage->axes + stage->rank; axis++) {
            if (axis->shared != KN_NONE)
                axis->halo = (uint8_t)(axis->extent - last->axes[kn_shared_axis(last, axis->shared)].extent);
            if (axis->halo) stage->rules |= kn_rule_bit(KN_RULE_HALOS);
        }
    }
}
