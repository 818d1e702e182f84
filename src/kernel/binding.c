/* A number is compiled in only if it selects instructions, or is one of a few short extents. All others are
 * parameters, so that one kernel serves many shapes. */
#include "kernel/binding.h"

#include "runtime/cpu.h"
#include "runtime/interrupt.h"
#include "runtime/sort.h"
#include "schedule/nest.h"

typedef struct binder {
    kn_arena *arena;
    kn_binding binding;
} binder;

static kn_quantity parameter(binder *b, int64_t value) {
    KN_PUSH(b->arena, b->binding.parameters, value);
    return (kn_quantity){(int32_t)b->binding.parameters.count - 1, true};
}

static kn_quantity fixed(int64_t value) {
    return (kn_quantity){(int32_t)value};
}

static kn_quantity fixed_if(binder *b, bool is_fixed, int64_t value) {
    return is_fixed ? fixed(value) : parameter(b, value);
}

/* Returns the pointer's index. */
static int add_pointer(binder *b, kn_pointer pointer) {
    KN_PUSH(b->arena, b->binding.pointers, pointer);
    return (int)b->binding.pointers.count - 1;
}

static void use_tactic(binder *b, kn_tactic tactic) {
    if (!b->binding.tactics) b->binding.form.tactics = add_pointer(b, (kn_pointer){KN_HOME_TACTICS});
    b->binding.tactics |= 1U << tactic;
}

/* The number of the form's tiled axis that stands for a loop over tasks. */
static int tile_of(const kn_nest *nest, const kn_loop *tasks) {
    if (tasks->tail != KN_TAIL_LISTED) return (int)(tasks - nest->loops);
    return nest->stage->axes[tasks->axis].role == KN_ROLE_ROWS ? KN_TILE_ROWS : KN_TILE_ENTRIES;
}

/* Whether kernel/access.c loads or stores in a special way for this stride. */
static bool selects_instructions(const kn_nest *nest, const kn_access *access, int axis) {
    int64_t stride = access->strides[axis], size = access->buffer ? kn_size(access->dtype) : 1;
    if (access->sliver_lanes)
        return stride == 0 || (axis == nest->stage->rank - 2 && stride == size * access->sliver_lanes);
    if (stride == 0 || stride == size) return true;
    if (axis != kn_vector_axis(nest) || stride % size) return false;
    if (kn_leaves_open(nest) && kn_crosses_short_rows(nest)) return false;
    const kn_loop *unrolled = kn_last_unrolled(nest);
    int64_t step = stride / size;
    return step == -1 || (step > 0 && step <= KN_MAX_STEP) || (unrolled && step == unrolled->size);
}

static kn_space space_of(const kn_access *access) {
    if (!access->buffer) return KN_SPACE_NUMBERS;
    return kn_is_in_scratch(access) ? KN_SPACE_SCRATCH : KN_SPACE_BUFFER;
}

static kn_quantity start_of(binder *b, const kn_access *access) {
    const kn_buffer *buffer = access->buffer;
    int64_t offset = access->offset + (buffer ? buffer->offset : 0);
    if (!buffer || buffer->home == KN_HOME_SCRATCH) return parameter(b, offset);
    size_t index = buffer->home == KN_HOME_TEMPORARY ? 0 : buffer->index;
    return fixed(add_pointer(b, (kn_pointer){buffer->home, (uint32_t)index, offset}));
}

static void bind_tile_strides(binder *b, const kn_nest *nest, const kn_access *access, kn_quantity *strides) {
    for (const kn_loop *tasks = nest->loops; tasks < nest->loops + nest->first_stepping; tasks++) {
        int64_t stride = kn_tile_stride(nest, access, tasks);
        strides[tile_of(nest, tasks)] = fixed_if(b, stride == 0, stride);
    }
    if (nest->stage->segments && access->part_stride)
        strides[KN_TILE_TASK] = parameter(b, access->part_stride);
}

/* A distance is compiled in unless it may follow from strides or extents, which vary from call to call. */
static kn_prefetch_form bind_prefetch(binder *b, const kn_nest *nest, const kn_access *access,
                                      const kn_prefetch *prefetch) {
    use_tactic(b, access->index_count ? KN_TACTIC_PICKS : KN_TACTIC_PREFETCH);
    bool is_usual = access->index_count ? nest->stage->segments != NULL
                                        : prefetch->distance == nest->schedule->thresholds->prefetch_bytes;
    kn_quantity distance = fixed_if(b, is_usual, prefetch->distance);
    return (kn_prefetch_form){
        prefetch->kind, distance,           fixed_if(b, !prefetch->next, prefetch->next),
        prefetch->axis, prefetch->row_axis, prefetch->bytes};
}

/* The instruction takes elements of 4 or 8 bytes, and gains nothing on a few lanes. */
static bool may_gather(const kn_nest *nest, const kn_access *access) {
    enum { FEWEST_LANES = 4 };
    return access->index_count && !access->stores && nest->schedule->machine->has_gathers &&
           kn_size(access->dtype) >= 4 && nest->stage->rank > 0 && kn_lane_count(nest) >= FEWEST_LANES &&
           kn_index_axes(nest->stage, access) >> kn_vector_axis(nest) & 1;
}

/* `room` has a zeroed quantity for each axis and each tiled axis. */
static void bind_access(binder *b, const kn_nest *nest, int index, kn_access_form *form, kn_quantity *room) {
    const kn_access *access = &nest->stage->accesses.items[index];
    form->space = space_of(access);
    form->dtype = access->dtype;
    form->start = start_of(b, access);
    form->name = access->buffer ? access->buffer->name : NULL;

    if (nest->prefetches[index].distance)
        form->prefetch = bind_prefetch(b, nest, access, &nest->prefetches[index]);

    form->strides = room;
    for (int axis = 0; axis < nest->stage->rank; axis++)
        form->strides[axis] = fixed_if(b, selects_instructions(nest, access, axis), access->strides[axis]);
    form->tile_strides = room + nest->stage->rank;
    bind_tile_strides(b, nest, access, form->tile_strides);
    form->index_count = access->index_count;
    form->sliver_lanes = access->sliver_lanes;
    form->may_gather = may_gather(nest, access);
    if (form->may_gather) use_tactic(b, KN_TACTIC_GATHERS);
    for (int i = 0; i < access->index_count; i++) {
        int64_t stride = access->index_strides[i];
        /* A scatter's totals may alternate with their rounding errors. */
        bool is_short =
            stride == kn_size(access->dtype) || (access->stores && stride == 2 * kn_size(access->dtype));
        form->index_strides[i] = fixed_if(b, is_short, stride);
    }
}

static kn_axis_form bind_axis(binder *b, const kn_nest *nest, int axis) {
    const kn_axis *own = &nest->stage->axes[axis];
    const kn_loop *tasks = kn_task_loop(nest, axis);
    if (tasks) return (kn_axis_form){tile_of(nest, tasks), .reduced = own->reduced, own->halo};
    return (kn_axis_form){KN_NONE, fixed_if(b, kn_has_fixed_extent(nest, axis), own->extent), own->reduced};
}

/* A short stride among the totals follows from the lanes, and a longer one from the extents. */
static kn_loop_form bind_loop(binder *b, const kn_loop *loop) {
    return (kn_loop_form){loop->kind,
                          loop->axis,
                          (int)loop->size,
                          loop->tail,
                          (int)loop->count,
                          loop->narrow_lanes,
                          fixed_if(b, loop->slot_stride <= KN_TOTAL_LANES, loop->slot_stride)};
}

static kn_staging_form bind_staging(binder *b, const kn_nest *nest, const kn_staging *staging) {
    kn_staging_form form = {staging->kind,       staging->loop - nest->first_stepping,
                            staging->access,     staging->is_ordered,
                            staging->has_chains, staging->stops_early,
                            staging->pins_rows,  staging->is_narrow};
    if (staging->may_use_vnni)
        form.uses_vnni = parameter(b, kn_cpu_has_vnni(nest->schedule->machine->target));
    if (staging->kind == KN_STAGING_BLOCK) return form;
    form.offset = parameter(b, staging->offset);
    form.count = fixed_if(b, staging->kind == KN_STAGING_RUN, staging->count);
    if (staging->kind == KN_STAGING_RUN) use_tactic(b, KN_TACTIC_STORES);
    return form;
}

static kn_stage_form bind_stage(binder *b, const kn_nest *nest) {
    const kn_stage *stage = nest->stage;
    kn_stage_form form = {
        .rank = stage->rank,
        .term_count = (int)stage->terms.count,
        .access_count = (int)stage->accesses.count,
        .result_count = (int)stage->results.count,
        .loop_count = nest->loop_count - nest->first_stepping,
        .pointers = kn_is_ragged(stage) ? (int)stage->accesses.count - 1 : KN_NONE,
        .takes_lanes_singly = nest->takes_lanes_singly,
        .may_be_empty = stage->segments != NULL,
        .axes = KN_NEW(b->arena, kn_axis_form, stage->rank),
        .terms = stage->terms.items,
        .accesses = KN_NEW(b->arena, kn_access_form, stage->accesses.count),
        .results = stage->results.items,
        .loops = KN_NEW(b->arena, kn_loop_form, nest->loop_count - nest->first_stepping),
        .stagings = KN_NEW(b->arena, kn_staging_form, nest->stagings.count),
    };
    for (int axis = 0; axis < form.rank; axis++) form.axes[axis] = bind_axis(b, nest, axis);
    size_t strides_each = (size_t)form.rank + (size_t)b->binding.form.tile_count;
    kn_quantity *strides = KN_NEW(b->arena, kn_quantity, strides_each * stage->accesses.count);
    for (int i = 0; i < form.access_count; i++)
        bind_access(b, nest, i, &form.accesses[i], strides + i * strides_each);
    for (int i = 0; i < form.loop_count; i++)
        form.loops[i] = bind_loop(b, &nest->loops[nest->first_stepping + i]);
    KN_EACH(staging, nest->stagings) {
        if (staging->kind != KN_STAGING_TILE)
            form.stagings[form.staging_count++] = bind_staging(b, nest, staging);
    }
    if (kn_separate_streams(&form)) use_tactic(b, KN_TACTIC_STREAMS);
    return form;
}

static kn_pointer task_table_of(const kn_stage *stage) {
    if (!stage->sorted_keys) return (kn_pointer){KN_HOME_TABLE, (uint32_t)stage->segments->tasks};
    return (kn_pointer){KN_HOME_TEMPORARY, 0,
                        stage->sorted_keys->offset + (int64_t)offsetof(kn_sort_workspace, tasks)};
}

static void bind_tiles(binder *b, const kn_schedule *schedule) {
    kn_form *form = &b->binding.form;
    const kn_segments *segments = schedule->kernel->segments;
    const kn_nest *first = schedule->nests.items;
    form->tile_count = segments ? KN_SPARSE_TILE_COUNT : first->first_stepping;
    form->tiles = KN_NEW(b->arena, kn_tile_form, form->tile_count);
    form->task_table = segments ? add_pointer(b, task_table_of(first->stage)) : KN_NONE;
    for (int i = 0; !segments && i < form->tile_count; i++) {
        const kn_loop *tasks = &first->loops[i];
        form->tiles[i].count = parameter(b, tasks->count);
        form->tiles[i].extent = parameter(b, tasks->size);
        form->tiles[i].last_extent =
            parameter(b, kn_last_tile(first, tasks) - first->stage->axes[tasks->axis].halo);
    }
}

kn_binding kn_bind_schedule(const kn_schedule *schedule) {
    enum { USUAL_ARGUMENTS = 16 };
    binder b = {schedule->arena};
    kn_binding *binding = &b.binding;
    KN_RESERVE(b.arena, binding->parameters, USUAL_ARGUMENTS);
    KN_RESERVE(b.arena, binding->pointers, USUAL_ARGUMENTS);
    /* The launcher looks for an interrupt between tasks. If one task is too long for that, the kernel
     * does. */
    double tasks_per_poll =
        KN_POLL_CYCLES * (double)schedule->task_count / KN_MAX(schedule->cycles, KN_POLL_CYCLES);
    binding->task_count = schedule->task_count;
    binding->tasks_per_poll = KN_MAX((int64_t)tasks_per_poll, 1);
    binding->scratch_bytes = schedule->scratch_bytes;
    binding->form = (kn_form){.target = schedule->machine->target,
                              .stage_count = (int)schedule->nests.count,
                              .tactics = KN_NONE,
                              .polls = tasks_per_poll < 1,
                              .stages = KN_NEW(b.arena, kn_stage_form, schedule->nests.count)};
    bind_tiles(&b, schedule);
    for (size_t i = 0; i < schedule->nests.count; i++)
        binding->form.stages[i] = bind_stage(&b, &schedule->nests.items[i]);
    return b.binding;
}
