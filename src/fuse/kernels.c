/* Groups stages in kernels, and kernels in waves.
 *
 * A stage joins the kernel that feeds it if they can *share* some axes: along those, each tile of the stage
 * needs only the same tile of the kernel. What passes between them then stays in the cache. In a softmax over
 * rows, the maximum, the exponentials with their sum, and the division all share the axis of rows. Each stage
 * that joins may leave the kernel fewer shared axes, and so fewer ways to cut tiles. */
#include "fuse/fusion.h"
#include "fuse/measure.h"
#include "fuse/product.h"
#include "fuse/turns.h"

static bool can_be_tiled(const kn_stage *stage, int axis) {
    if (stage->axes[axis].reduced || stage->axes[axis].is_whole) return axis == stage->split_axis;
    return !stage->product || stage->product->cut_sides & kn_side_bit(stage->axes[axis].side);
}

/* Whether all that the stage loads from the kernel moves along the shared axis as `axis` does. */
static bool can_share(const kn_fusion *fusion, const kn_kernel *kernel, int shared, const kn_stage *stage,
                      int axis) {
    KN_EACH(load, stage->accesses) {
        const kn_stage *source = kn_source_of(load);
        if (!source || source->kernel != kernel) continue;
        int source_axis = kn_shared_axis(source, shared);
        int64_t stride = kn_store_of(load->buffer)->strides[source_axis];
        int64_t extent = source->axes[source_axis].extent;
        if (!kn_follows_ahead(stage, load, axis, stride, extent)) return false;
        if (extent > stage->axes[axis].extent &&
            !kn_may_take_halo(kernel, shared, stage, axis, fusion->request->tuning))
            return false;
    }
    return can_be_tiled(stage, axis);
}

/* Marks the stage's axes with the kernel's shared axes that they are, and returns the set of those. */
static uint64_t match_axes(const kn_fusion *fusion, const kn_kernel *kernel, kn_stage *stage) {
    uint64_t matched = 0;
    for (int axis = 0; axis < stage->rank; axis++) {
        stage->axes[axis].shared = KN_NONE;
        for (uint64_t left = kernel->shared & ~matched; left; left &= left - 1) {
            int shared = __builtin_ctzll(left);
            if (!can_share(fusion, kernel, shared, stage, axis)) continue;
            stage->axes[axis].shared = (int16_t)shared;
            matched |= UINT64_C(1) << shared;
            break;
        }
    }
    return matched;
}

static bool is_in(uint64_t set, int shared) {
    return shared != KN_NONE && set >> shared & 1;
}

/* The most tiles that a stage can have along a set of shared axes, without cutting into its vectors. */
static int64_t most_tiles(const kn_thresholds *thresholds, const kn_stage *stage, uint64_t shared) {
    int64_t tiles = 1;
    for (int i = 0; i < stage->rank; i++) {
        if (!is_in(shared, stage->axes[i].shared)) continue;
        int64_t least = i == stage->rank - 1 ? KN_VECTOR_POINTS : 1;
        if (stage->product && stage->axes[i].side != KN_SIDE_BATCH &&
            i == kn_longest_on_side(stage, stage->axes[i].side))
            least = KN_MAX(least, thresholds->least_product_rows / 2);
        tiles *= i == stage->split_axis ? stage->parts->count : KN_MAX(stage->axes[i].extent / least, 1);
    }
    return tiles;
}

static const kn_stage *largest_stage(const kn_kernel *kernel) {
    const kn_stage *largest = kernel->stages.items[0];
    KN_EACH(stage, kernel->stages) {
        if (kn_point_count(*stage) > kn_point_count(largest)) largest = *stage;
    }
    return largest;
}

/* Whether a shared axis lies inside a kept one that is not shared. Tiles would then cut across memory. */
static bool loses_outer_axis(const kn_stage *stage) {
    bool has_lost = false;
    for (int i = 0; i < stage->rank; i++) {
        if (stage->axes[i].shared != KN_NONE && has_lost) return true;
        has_lost |= stage->axes[i].shared == KN_NONE && !stage->axes[i].reduced;
    }
    return false;
}

/* Why tiles of the shared axes would be too large or too few, or NULL. */
static const char *objection_to_tiles(const kn_thresholds *thresholds, const kn_kernel *kernel,
                                      const kn_stage *stage, uint64_t shared) {
    const kn_stage *largest = largest_stage(kernel);
    if (kn_point_count(stage) > 4 * kn_point_count(largest) && loses_outer_axis(stage))
        return "what it reads is small, and computed once";
    const kn_stage *main = kn_point_count(stage) > kn_point_count(largest) ? stage : largest;
    int64_t tiles = most_tiles(thresholds, main, shared);
    /* A product has so much work for each result that its threads matter more than the cache. */
    int64_t enough = main->product ? thresholds->few_tasks : thresholds->few_tasks / 2;
    double shares = kn_cycles(main) / (double)thresholds->part_cycles;
    if (kn_point_count(main) > thresholds->small_points && tiles < enough &&
        (!main->product || (double)tiles < shares)) {
        if (tiles < most_tiles(thresholds, largest, kernel->shared))
            return "it needs more than one tile of what it reads";
        if (main == stage) return "tiles of what it reads would be too few for the threads";
    }
    KN_EACH(load, stage->accesses) {
        const kn_stage *source = kn_source_of(load);
        if (source && source->kernel == kernel && tiles < 4 * thresholds->few_tasks &&
            load->buffer->bytes / tiles > thresholds->max_tile_bytes)
            return "a tile of what it reads would not fit in the cache";
    }
    return NULL;
}

/* The first wave in which all that the stage needs from outside the kernel `own` is done. */
static uint32_t earliest_wave(const kn_fusion *fusion, const kn_stage *stage, const kn_kernel *own) {
    uint32_t wave = fusion->checked_wave && kn_stores_output(stage) ? fusion->checked_wave : 0;
    KN_EACH(access, stage->accesses) {
        if (kn_takes_turns(access)) wave = KN_MAX(wave, kn_first_turn(&access->buffer->waves, access));
        const kn_stage *source = kn_source_of(access);
        if (source && source->kernel != own) wave = KN_MAX(wave, source->kernel->wave + 1);
    }
    return wave;
}

static uint32_t size_in_terms(const kn_stage *stage) {
    enum { REGISTER_BLOCK_TERMS = 40 }; /* that would take as long to compile */
    return (uint32_t)(stage->terms.count + stage->results.count) +
           (stage->product ? REGISTER_BLOCK_TERMS : 0);
}

/* Why the kernel cannot take the stage, whatever their axes are. Or NULL. */
static const char *objection_to_joining(const kn_fusion *fusion, const kn_kernel *kernel,
                                        const kn_stage *stage) {
    if (kernel->in_parts && (!kn_scans(kernel->in_parts) || stage->split_axis != KN_NONE))
        return "it needs every part of a reduction";
    if (stage->product && kernel->has_halos) return "its tiles must suit its register blocks";
    if (stage->scatters) return "it puts values into an array that is filled first";
    if (stage->stores_by_tile) return "it overwrites what it reads, tile by tile";
    if (kernel->term_count + size_in_terms(stage) > fusion->thresholds->kernel_terms)
        return "one kernel would be slow to compile";
    if (kernel->has_dependents && earliest_wave(fusion, stage, kernel) > kernel->wave)
        return "it waits for another kernel";
    return NULL;
}

/* Whether the parts of the stage's reduction would cut into the register blocks of the kernel's products. */
static bool has_parts_too_fine(const kn_kernel *kernel, const kn_stage *stage) {
    if (stage->split_axis == KN_NONE) return false;
    bool are_whole_vectors =
        stage->parts->extent % KN_VECTOR_POINTS == 0 && stage->parts->last_extent >= KN_VECTOR_POINTS;
    KN_EACH(other, kernel->stages) {
        if ((*other)->product && !are_whole_vectors) return true;
    }
    return false;
}

/* Says why the stage cannot join the kernel. Or it returns NULL, and narrows the kernel's shared axes. */
static const char *try_sharing(const kn_fusion *fusion, kn_kernel *kernel, kn_stage *stage) {
    const char *objection = objection_to_joining(fusion, kernel, stage);
    if (objection) return objection;
    if (kernel->segments || stage->segments) return kn_share_sparse_tasks(kernel, stage);
    uint64_t shared = match_axes(fusion, kernel, stage);
    bool lacks_split_axis = stage->split_axis != KN_NONE && stage->axes[stage->split_axis].shared == KN_NONE;
    if (lacks_split_axis || has_parts_too_fine(kernel, stage)) return "its reduction is cut into parts";
    const kn_stage *scan = kernel->in_parts;
    if (scan && !is_in(shared, scan->axes[scan->split_axis].shared)) return "it needs every part of a scan";
    objection = objection_to_tiles(fusion->thresholds, kernel, stage, shared);
    if (objection) return objection;
    kernel->shared = shared;
    kernel->has_halos |= kn_needs_halos(kernel, stage);
    return NULL;
}

/* Of the kernels that feed the stage, the largest, which has the most to gain. Of equal ones it is the
 * latest. NULL if there is none. */
static kn_kernel *main_source(const kn_stage *stage) {
    kn_kernel *best = NULL;
    KN_EACH(load, stage->accesses) {
        kn_kernel *kernel = kn_source_of(load) ? kn_source_of(load)->kernel : NULL;
        if (!kernel || kernel == best || kn_source_of(load)->packs) continue;
        int64_t gain = best ? kn_point_count(largest_stage(kernel)) - kn_point_count(largest_stage(best)) : 1;
        if (gain > 0 || (gain == 0 && kernel->wave >= best->wave)) best = kernel;
    }
    return best;
}

/* A stage that needs no other may still go through the same input as a kernel does, as the mean and the
 * variance of some rows do. Sharing that kernel's tiles then saves a pass over memory. `model` is a load of
 * that input in the kernel. Marks the stage's axes, and returns whether each of the kernel's shared axes has
 * one. */
static bool match_axes_by_input(kn_stage *stage, const kn_access *load, const kn_stage *reader,
                                const kn_access *model) {
    uint64_t matched = 0;
    for (int axis = 0; axis < stage->rank; axis++) {
        kn_axis *own = &stage->axes[axis];
        own->shared = KN_NONE;
        if (own->reduced) continue;
        for (int i = 0; i < reader->rank; i++) {
            const kn_axis *other = &reader->axes[i];
            if (is_in(reader->kernel->shared & ~matched, other->shared) && other->extent == own->extent &&
                model->strides[i] && model->strides[i] == load->strides[axis])
                own->shared = other->shared;
        }
        if (own->shared == KN_NONE) return false;
        matched |= UINT64_C(1) << own->shared;
    }
    return matched && matched == reader->kernel->shared;
}

static bool can_read_beside(const kn_fusion *fusion, kn_stage *stage, const kn_access *load) {
    const kn_stage *reader = load->buffer ? load->buffer->last_reader : NULL;
    if (!reader || reader->kernel->segments || reader->packs || stage->segments || stage->fills_panel ||
        stage->product || reader->kernel->has_halos || reader->kernel->in_parts || reader->scatters ||
        reader->stores_by_tile || stage->split_axis != KN_NONE || reader->phase != stage->phase ||
        objection_to_joining(fusion, reader->kernel, stage))
        return false;
    KN_EACH(model, reader->accesses) {
        if (model->buffer != load->buffer) continue;
        bool is_large =
            kn_is_large(fusion->thresholds, reader, model) || kn_is_large(fusion->thresholds, stage, load);
        if (is_large && match_axes_by_input(stage, load, reader, model)) return true;
    }
    return false;
}

/* A kernel whose tiles the stage can share since both read one input, or NULL. */
static kn_kernel *fellow_reader(const kn_fusion *fusion, kn_stage *stage) {
    KN_EACH(load, stage->accesses) {
        if (can_read_beside(fusion, stage, load)) return load->buffer->last_reader->kernel;
    }
    return NULL;
}

static kn_kernel *new_kernel(kn_fusion *fusion, kn_stage *stage, uint32_t wave, const char *why_apart) {
    kn_kernel *kernel = KN_NEW(fusion->arena, kn_kernel, 1);
    *kernel = (kn_kernel){.segments = stage->segments, .wave = wave, .why_apart = why_apart};
    for (int i = 0; i < stage->rank; i++) {
        stage->axes[i].shared = (int16_t)(can_be_tiled(stage, i) ? i : KN_NONE);
        if (can_be_tiled(stage, i)) kernel->shared |= UINT64_C(1) << i;
    }
    KN_PUSH(fusion->arena, fusion->kernels, kernel);
    return kernel;
}

/* The stage's phase starts at `phase_wave`. It may also join a kernel of the wave just before. */
static kn_kernel *kernel_for(kn_fusion *fusion, kn_stage *stage, uint32_t phase_wave) {
    if (stage->runs_last)
        return new_kernel(fusion, stage, phase_wave, "its output overlaps an input that must be read first");
    if (stage->packs || !kn_allows(fusion->request->tuning, KN_RULE_SHARE_TILES))
        return new_kernel(fusion, stage, phase_wave, NULL);
    kn_kernel *kernel = main_source(stage);
    if (!kernel) {
        kernel = earliest_wave(fusion, stage, NULL) == 0 ? fellow_reader(fusion, stage) : NULL;
        return kernel ? kernel : new_kernel(fusion, stage, phase_wave, NULL);
    }
    const char *why_apart =
        kernel->wave + 1 < phase_wave ? "its result is not needed yet" : try_sharing(fusion, kernel, stage);
    return why_apart ? new_kernel(fusion, stage, phase_wave, why_apart) : kernel;
}

/* Notes who reads the stage's sources, and who must wait for whom. */
static void note_dependences(kn_kernel *kernel, const kn_stage *stage) {
    KN_EACH(access, stage->accesses) {
        kn_buffer *buffer = access->buffer;
        const kn_stage *source = kn_source_of(access);
        if (buffer && buffer->home == KN_HOME_INPUT) buffer->last_reader = stage;
        if (kn_takes_turns(access)) {
            kn_note_turn(&buffer->waves, access, kernel->wave);
            kernel->has_dependents |= access->stores || buffer->is_rewritten;
        } else if (source && source->kernel == kernel) {
            buffer->is_read_by_its_kernel = true;
        } else if (source) {
            buffer->is_read_by_others = true;
            source->kernel->has_dependents = true;
        }
    }
}

static void add_stage(kn_fusion *fusion, kn_kernel *kernel, kn_stage *stage) {
    stage->kernel = kernel;
    stage->index = (uint32_t)kernel->stages.count;
    KN_PUSH(fusion->arena, kernel->stages, stage);
    kernel->term_count += size_in_terms(stage);
    kernel->wave = KN_MAX(kernel->wave, earliest_wave(fusion, stage, kernel));
    if (stage->split_axis != KN_NONE) kernel->in_parts = stage;
    note_dependences(kernel, stage);
    if (!stage->guards_outputs) return;
    kernel->has_dependents = true;
    fusion->checked_wave = KN_MAX(fusion->checked_wave, kernel->wave + 1);
}

/* Now that no more stages will join: settles the shared axes, and where the stage's buffers live. */
static void settle_stage(const kn_kernel *kernel, kn_stage *stage) {
    if (kernel->stages.count > 1) stage->rules |= kn_rule_bit(KN_RULE_SHARE_TILES);
    for (kn_axis *axis = stage->axes; axis < stage->axes + stage->rank; axis++) {
        if (kernel->segments)
            axis->shared = (int16_t)(axis->role ? (int)axis->role - KN_ROLE_ROWS : KN_NONE);
        else if (!is_in(kernel->shared, axis->shared))
            axis->shared = KN_NONE;
    }
    KN_EACH(access, stage->accesses) {
        kn_buffer *buffer = access->buffer;
        if (!buffer) continue;
        if (buffer->home == KN_HOME_TEMPORARY && !buffer->is_read_by_others) buffer->home = KN_HOME_SCRATCH;
        buffer->last_wave = KN_MAX(buffer->last_wave, kernel->wave);
    }
}

/* A counting sort, which keeps the order within a wave. */
static void sort_by_wave(kn_fusion *fusion, uint32_t wave_count) {
    uint32_t *starts = KN_NEW(fusion->arena, uint32_t, wave_count + 1);
    KN_EACH(kernel, fusion->kernels) starts[(*kernel)->wave + 1]++;
    for (uint32_t wave = 1; wave <= wave_count; wave++) starts[wave] += starts[wave - 1];
    kn_kernel **sorted = KN_NEW(fusion->arena, kn_kernel *, fusion->kernels.count);
    KN_EACH(kernel, fusion->kernels) sorted[starts[(*kernel)->wave]++] = *kernel;
    fusion->kernels.items = sorted;
    fusion->kernels.capacity = fusion->kernels.count;
}

void kn_group_kernels(kn_fusion *fusion) {
    kn_find_final_readers(fusion);
    uint32_t last_wave = 0, phase = 0, phase_wave = 0;
    KN_EACH(item, fusion->stages) {
        kn_stage *stage = *item;
        if (stage->phase > phase) {
            phase = stage->phase;
            phase_wave = last_wave + 1;
        }
        add_stage(fusion, kernel_for(fusion, stage, phase_wave), stage);
        if (!stage->runs_last) last_wave = KN_MAX(last_wave, stage->kernel->wave);
    }
    KN_EACH(item, fusion->kernels) {
        kn_kernel *kernel = *item;
        if (kernel->stages.items[0]->runs_last) kernel->wave = last_wave + 1;
        KN_EACH(stage, kernel->stages) settle_stage(kernel, *stage);
        if (kernel->has_halos) kn_set_halos(kernel);
    }
    sort_by_wave(fusion, last_wave + 2);
}
