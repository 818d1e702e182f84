/* A stage joins the kernel that feeds it if they share axes along which each tile of the stage needs only the
 * same tile of the kernel. What passes between them then stays in the cache. */
#include "fuse/stage.h"

static bool can_be_tiled(const kn_axis *axis) {
    return !axis->reduced || axis->parts.count;
}

static bool is_shared_axis(const kn_kernel *kernel, int shared, const kn_stage *stage, int axis) {
    KN_EACH(load, stage->accesses) {
        const kn_stage *source = kn_source_of(load);
        if (!source || source->kernel != kernel) continue;
        int source_axis = kn_shared_axis(source, shared);
        int64_t stride = kn_store_of(load->buffer)->strides[source_axis];
        if (!kn_follows(stage, load, axis, stride, source->axes[source_axis].extent)) return false;
    }
    return can_be_tiled(&stage->axes[axis]);
}

/* Marks the stage's axes with the kernel's that they are, and returns that set. */
static uint64_t match_axes(const kn_kernel *kernel, kn_stage *stage) {
    uint64_t matched = 0;
    for (int axis = 0; axis < stage->rank; axis++) {
        stage->axes[axis].shared = KN_NONE;
        for (uint64_t left = kernel->shared & ~matched; left; left &= left - 1) {
            if (is_shared_axis(kernel, __builtin_ctzll(left), stage, axis)) {
                stage->axes[axis].shared = __builtin_ctzll(left);
                matched |= UINT64_C(1) << stage->axes[axis].shared;
                break;
            }
        }
    }
    return matched;
}

static bool is_in(uint64_t set, int shared) {
    return shared != KN_NONE && set >> shared & 1;
}

/* The most tiles that a stage can have without cutting into its vectors. */
static int64_t most_tiles(const kn_stage *stage, uint64_t shared) {
    int64_t tiles = 1;
    for (int i = 0; i < stage->rank; i++) {
        const kn_axis *axis = &stage->axes[i];
        if (!is_in(shared, axis->shared)) continue;
        int64_t least = i == stage->rank - 1 ? KN_MAX_LANES : 1;
        tiles *= axis->parts.count ? axis->parts.count : KN_MAX(axis->extent / least, 1);
    }
    return tiles;
}

static const kn_stage *largest_stage(const kn_kernel *kernel) {
    const kn_stage *largest = kernel->stages.items[0];
    KN_EACH(stage, kernel->stages)
        largest = kn_point_count(*stage) > kn_point_count(largest) ? *stage : largest;
    return largest;
}

static bool loses_outer_axis(const kn_stage *stage) {
    bool has_lost = false;
    for (int i = 0; i < stage->rank; i++) {
        if (stage->axes[i].shared != KN_NONE && has_lost) return true;
        has_lost |= stage->axes[i].shared == KN_NONE && !stage->axes[i].reduced;
    }
    return false;
}

/* Why tiles of the shared axes would be too large or too few, or NULL. */
static const char *objection_to_tiles(const kn_kernel *kernel, const kn_stage *stage, uint64_t shared) {
    const kn_stage *largest = largest_stage(kernel);
    if (kn_point_count(stage) > 4 * kn_point_count(largest) && loses_outer_axis(stage))
        return "what it reads is small, and computed once";
    const kn_stage *main = kn_point_count(stage) > kn_point_count(largest) ? stage : largest;
    int64_t tiles = most_tiles(main, shared);
    if (kn_point_count(main) > KN_SMALL_POINTS && tiles < KN_FEW_TASKS / 2 &&
        tiles < most_tiles(largest, kernel->shared))
        return "it needs more than one tile of what it reads";
    if (kn_point_count(main) > KN_SMALL_POINTS && tiles < KN_FEW_TASKS / 2 && main == stage)
        return "tiles of what it reads would be too few for the threads";
    KN_EACH(load, stage->accesses) {
        const kn_stage *source = kn_source_of(load);
        if (source && source->kernel == kernel && tiles < INT64_C(4) * KN_FEW_TASKS &&
            load->buffer->bytes / tiles > KN_MAX_TILE_BYTES)
            return "a tile of what it reads would not fit in the cache";
    }
    return NULL;
}

static const char *objection(const kn_kernel *kernel, kn_stage *stage, uint64_t shared, size_t wave) {
    if (kn_is_split(kernel->stages.items[kernel->stages.count - 1]))
        return "it needs every part of a reduction";
    if (kernel->term_count + stage->terms.count + stage->results.count > KN_KERNEL_TERMS)
        return "one kernel would be slow to compile";
    if (wave > kernel->wave && kernel->has_dependents) return "it waits for another kernel";
    if (kernel->segments || stage->segments) return kn_join_segments(kernel, stage);
    for (int i = 0; i < stage->rank; i++) {
        if (stage->axes[i].parts.count && stage->axes[i].shared == KN_NONE)
            return "its reduction is cut into parts";
    }
    return objection_to_tiles(kernel, stage, shared);
}

/* The feeding kernel with the most to gain, or NULL. */
static kn_kernel *main_source(const kn_stage *stage) {
    kn_kernel *best = NULL;
    KN_EACH(load, stage->accesses) {
        kn_kernel *kernel = kn_source_of(load) ? kn_source_of(load)->kernel : NULL;
        if (!kernel || kernel == best) continue;
        int64_t gain = best ? kn_point_count(largest_stage(kernel)) - kn_point_count(largest_stage(best)) : 1;
        if (gain > 0 || (gain == 0 && kernel->wave >= best->wave)) best = kernel;
    }
    return best;
}

/* The first wave in which all that the stage reads from outside `own` is ready. */
static size_t earliest_wave(const kn_stage *stage, const kn_kernel *own) {
    size_t wave = stage->background ? stage->background->kernel->wave + 1 : 0;
    KN_EACH(load, stage->accesses) {
        if (load->buffer && !load->stores) wave = KN_MAX(wave, load->buffer->ready_wave);
        if (kn_source_of(load) && kn_source_of(load)->kernel != own)
            wave = KN_MAX(wave, kn_source_of(load)->kernel->wave + 1);
    }
    return wave;
}

static kn_kernel *new_kernel(kn_planner *p, kn_stage *stage, const char *why_apart) {
    kn_kernel *kernel = KN_NEW(p->arena, kn_kernel, 1);
    kernel->why_apart = why_apart;
    kernel->segments = stage->segments;
    for (int i = 0; i < stage->rank; i++) {
        stage->axes[i].shared = can_be_tiled(&stage->axes[i]) ? i : KN_NONE;
        kernel->shared |= (uint64_t)can_be_tiled(&stage->axes[i]) << i;
    }
    KN_PUSH(p->arena, p->kernels, kernel);
    return kernel;
}

/* A phase starts at `phase_wave`, and its stages may also join a kernel of the wave just before. */
static kn_kernel *kernel_for(kn_planner *p, kn_stage *stage, size_t phase_wave) {
    if (stage->runs_last) return new_kernel(p, stage, "its output overlaps an input that must be read first");
    kn_kernel *kernel = p->request->general ? NULL : main_source(stage);
    if (!kernel) return new_kernel(p, stage, NULL);
    if (kernel->wave + 1 < phase_wave) return new_kernel(p, stage, "its result is not needed yet");
    uint64_t shared = kernel->segments || stage->segments ? 0 : match_axes(kernel, stage);
    const char *why_apart = objection(kernel, stage, shared, earliest_wave(stage, kernel));
    if (why_apart) return new_kernel(p, stage, why_apart);
    kernel->shared = shared;
    return kernel;
}

static void add_stage(kn_planner *p, kn_kernel *kernel, kn_stage *stage) {
    stage->kernel = kernel;
    stage->index = kernel->stages.count;
    KN_PUSH(p->arena, kernel->stages, stage);
    if (stage->background) stage->background->kernel->has_dependents = true;
    kernel->term_count += stage->terms.count + stage->results.count;
    kernel->wave = KN_MAX(kernel->wave, earliest_wave(stage, kernel));
    KN_EACH(store, stage->accesses) {
        if (!store->stores || !store->buffer->has_parts) continue;
        store->buffer->ready_wave = KN_MAX(store->buffer->ready_wave, kernel->wave + 1);
        kernel->has_dependents = true;
    }
    KN_EACH(load, stage->accesses) {
        if (!kn_source_of(load)) continue;
        kn_kernel *source = kn_source_of(load)->kernel;
        *(source == kernel ? &load->buffer->is_read_by_its_kernel : &load->buffer->is_read_by_others) = true;
        source->has_dependents |= source != kernel;
    }
}

static void finish_kernel(kn_kernel *kernel) {
    KN_EACH(item, kernel->stages) {
        kn_stage *stage = *item;
        for (int i = 0; i < stage->rank; i++) {
            kn_axis *axis = &stage->axes[i];
            if (!is_in(kernel->shared, axis->shared)) axis->shared = KN_NONE;
            if (kernel->segments) axis->shared = axis->role ? (int)axis->role - KN_ROLE_ROWS : KN_NONE;
        }
        KN_EACH(access, stage->accesses) {
            kn_buffer *buffer = access->buffer;
            if (buffer && buffer->home == KN_HOME_TEMPORARY && !buffer->is_read_by_others)
                buffer->home = KN_HOME_SCRATCH;
            if (buffer) buffer->last_wave = KN_MAX(buffer->last_wave, kernel->wave);
        }
    }
}

static void sort_by_wave(kn_planner *p, size_t wave_count) {
    size_t *starts = KN_NEW(p->arena, size_t, wave_count + 1);
    KN_EACH(kernel, p->kernels) starts[(*kernel)->wave + 1]++;
    for (size_t wave = 1; wave <= wave_count; wave++) starts[wave] += starts[wave - 1];
    kn_kernel **sorted = KN_NEW(p->arena, kn_kernel *, p->kernels.count);
    KN_EACH(kernel, p->kernels) sorted[starts[(*kernel)->wave]++] = *kernel;
    p->kernels.items = sorted;
}

void kn_group_kernels(kn_planner *p) {
    size_t last_wave = 0, phase = 0, phase_wave = 0;
    KN_EACH(stage, p->stages) {
        if ((*stage)->phase > phase) {
            phase = (*stage)->phase;
            phase_wave = last_wave + 1;
        }
        kn_kernel *kernel = kernel_for(p, *stage, phase_wave);
        if (kernel->stages.count == 0) kernel->wave = phase_wave;
        add_stage(p, kernel, *stage);
        if (!(*stage)->runs_last) last_wave = KN_MAX(last_wave, (*stage)->kernel->wave);
    }
    KN_EACH(kernel, p->kernels) {
        if ((*kernel)->stages.items[0]->runs_last) (*kernel)->wave = last_wave + 1;
        finish_kernel(*kernel);
    }
    sort_by_wave(p, last_wave + 2);
}
