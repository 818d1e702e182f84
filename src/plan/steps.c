/* Splits each scheduled kernel into a form, which many calls can share, and this call's arguments. */
#include "fuse/stage.h"
#include "runtime/interrupt.h"
#include "runtime/stream.h"

typedef struct former {
    kn_planner *p;
    bool general;
    KN_LIST(int64_t) parameters;
    KN_LIST(kn_pointer) buffers;
    KN_LIST(kn_plan_kernel *) distinct;
    kn_map known;
} former;

static kn_quantity parameter(former *f, int64_t value) {
    KN_PUSH(f->p->arena, f->parameters, value);
    return (kn_quantity){(int64_t)f->parameters.count - 1, true};
}

static kn_quantity quantity(former *f, int64_t value, bool is_pattern) {
    return is_pattern && !f->general ? (kn_quantity){value} : parameter(f, value);
}

/* Whether the stride selects the instructions that load or store a vector. */
static bool is_pattern(const kn_stage *stage, const kn_access *access, int axis) {
    int64_t stride = access->strides[axis], size = access->buffer ? kn_size(access->dtype) : 1;
    if (stride == 0 || stride == size) return true;
    if (axis != stage->schedule.vector_axis || stride % size) return false;
    int64_t step = stride / size;
    return step == -1 || (step > 0 && step <= KN_MAX_STEP) || step == stage->schedule.copies;
}

static kn_quantity start_of(former *f, const kn_access *access) {
    const kn_buffer *buffer = access->buffer;
    int64_t offset = access->offset + (buffer ? buffer->offset : 0);
    if (!buffer || buffer->home == KN_HOME_SCRATCH) return parameter(f, offset);
    size_t index = buffer->home == KN_HOME_TEMPORARY ? 0 : buffer->index;
    KN_PUSH(f->p->arena, f->buffers, (kn_pointer){buffer->home, index, offset});
    return (kn_quantity){(int64_t)f->buffers.count - 1};
}

static kn_access_form access_form(former *f, const kn_stage *stage, const kn_access *access) {
    const kn_buffer *buffer = access->buffer;
    kn_space stored = buffer && buffer->home == KN_HOME_SCRATCH ? KN_SPACE_SCRATCH : KN_SPACE_BUFFER;
    kn_access_form form = {
        .space = buffer ? stored : KN_SPACE_NUMBERS,
        .dtype = access->dtype,
        .start = start_of(f, access),
        .strides = KN_NEW(f->p->request->fleeting, kn_quantity, stage->rank),
        .tile_strides = KN_NEW(f->p->request->fleeting, kn_quantity, stage->kernel->tile_count),
        .name = buffer ? buffer->name : NULL,
    };
    bool is_usual = !access->prefetch || access->prefetch == KN_PREFETCH_BYTES || access->index_count;
    form.lookahead = access->lookahead;
    form.prefetch = is_usual ? (kn_quantity){access->prefetch} : parameter(f, access->prefetch);
    for (int i = 0; i < stage->rank; i++)
        form.strides[i] = quantity(f, access->strides[i], is_pattern(stage, access, i));
    for (int i = 0; i < stage->kernel->tile_count; i++)
        form.tile_strides[i] = quantity(f, access->tile_strides[i], access->tile_strides[i] == 0);
    form.index_count = access->index_count;
    for (int i = 0; i < access->index_count; i++)
        form.index_strides[i] =
            quantity(f, access->index_strides[i], access->index_strides[i] == kn_size(access->dtype));
    if (access->stream_count)
        form.streams = (kn_streams_form){access->stream_count, parameter(f, access->stream_offset),
                                         parameter(f, stage->kernel->mixes_stores)};
    if (access->stream_count > 1) {
        form.streams.spacing = form.strides[stage->schedule.unrolled_axis];
        form.strides[stage->schedule.unrolled_axis] = (kn_quantity){sizeof(kn_stream)};
    }
    return form;
}

static kn_stage_form stage_form(former *f, const kn_stage *stage) {
    kn_arena *arena = f->p->request->fleeting;
    kn_stage_form form = {
        stage->rank,
        (int)stage->terms.count,
        (int)stage->accesses.count,
        (int)stage->results.count,
        KN_NEW(arena, kn_axis_form, stage->rank),
        stage->terms.items,
        KN_NEW(arena, kn_access_form, stage->accesses.count),
        stage->results.items,
        stage->schedule,
        .slot_strides = KN_NEW(arena, kn_quantity, stage->schedule.loop_count),
    };
    form.pointers = kn_is_ragged(stage) ? form.access_count - 1 : KN_NONE;
    form.may_be_empty = stage->segments;
    for (int i = 0; i < stage->rank; i++) {
        const kn_axis *axis = &stage->axes[i];
        form.axes[i] = (kn_axis_form){axis->tile, .reduced = axis->reduced};
        if (axis->tile == KN_NONE)
            form.axes[i].extent = quantity(f, axis->extent, kn_has_fixed_extent(stage, i));
    }
    for (int i = 0; i < form.access_count; i++)
        form.accesses[i] = access_form(f, stage, &stage->accesses.items[i]);
    if (!stage->total_count) return form;
    form.totals_offset = parameter(f, stage->kernel->totals_offset);
    form.total_count = parameter(f, stage->total_count);
    for (int i = 0; i < stage->schedule.loop_count; i++) {
        int64_t stride = stage->slot_strides[i];
        form.slot_strides[i] = stride <= KN_TOTAL_LANES ? (kn_quantity){stride} : parameter(f, stride);
    }
    return form;
}

static kn_plan_kernel *share(former *f, const kn_form *form) {
    kn_arena *lasting = f->p->request->lasting;
    kn_hash key = kn_form_hash(f->p->request->fleeting, form);
    size_t *known = kn_map_at(f->p->arena, &f->known, &key, sizeof key);
    if (!*known) {
        kn_plan_kernel *kernel = KN_NEW(lasting, kn_plan_kernel, 1);
        kernel->key = key;
        kernel->form = kn_form_copy(lasting, form);
        kernel->name = kn_arena_format(lasting, "kernel%zu", f->distinct.count);
        KN_PUSH(f->p->arena, f->distinct, kernel);
        *known = f->distinct.count;
    }
    return f->distinct.items[*known - 1];
}

static kn_step make_step(former *f, kn_kernel *kernel) {
    kn_arena *arena = f->p->request->fleeting, *lasting = f->p->request->lasting;
    f->parameters.count = f->buffers.count = 0;
    kn_form form = {f->p->request->target, kernel->tile_count, (int)kernel->stages.count,
                    KN_NEW(arena, kn_tile_form, kernel->tile_count),
                    KN_NEW(arena, kn_stage_form, kernel->stages.count)};
    double tasks_per_poll =
        KN_POLL_CYCLES * (double)kernel->task_count / KN_MAX(kernel->cycles, KN_POLL_CYCLES);
    form.polls = f->general || tasks_per_poll < 1;
    form.task_table = kernel->segments ? 0 : KN_NONE;
    if (kernel->segments)
        KN_PUSH(f->p->arena, f->buffers, (kn_pointer){KN_HOME_TABLE, kernel->segments->tasks});
    for (int i = 0; i < form.tile_count && !kernel->segments; i++) {
        form.tiles[i].count = parameter(f, kernel->tiles[i].count);
        form.tiles[i].extent = parameter(f, kernel->tiles[i].extent);
        form.tiles[i].last_extent = parameter(f, kernel->tiles[i].last_extent);
    }
    for (int i = 0; i < form.stage_count; i++) form.stages[i] = stage_form(f, kernel->stages.items[i]);
    /* The limits on terms keep a kernel far below this. */
    if (f->buffers.count > KN_MAX_BUFFERS)
        kn_raise(KERNA_ERROR_LIMIT, "one kernel passes the limit of %d arrays", KN_MAX_BUFFERS);
    kn_plan_kernel *code = share(f, &form);
    kernel->code = code;
    kn_arena_free(arena);
    return (kn_step){code,
                     KN_COPY(lasting, f->parameters.items, f->parameters.count),
                     KN_COPY(lasting, f->buffers.items, f->buffers.count),
                     (int)f->buffers.count,
                     .task_count = kernel->task_count,
                     .tasks_per_poll = KN_MAX((int64_t)tasks_per_poll, 1)};
}

static kn_wave make_wave(former *f, kn_kernel *const *kernels, size_t count, kn_plan *plan) {
    enum { LAUNCH_CYCLES = 64 };
    kn_step *steps = KN_NEW(f->p->request->lasting, kn_step, count);
    kn_wave wave = {steps, count};
    for (size_t i = 0; i < count; i++) {
        steps[i] = make_step(f, kernels[i]);
        steps[i].first_task = wave.task_count;
        wave.task_count += steps[i].task_count;
        wave.cycles += kernels[i]->cycles + LAUNCH_CYCLES;
        plan->scratch_bytes = KN_MAX(plan->scratch_bytes, (size_t)kernels[i]->scratch_bytes);
    }
    double shares = KN_MIN(wave.cycles / KN_TASK_CYCLES, 2.0 * KN_MAX_TASKS);
    wave.grain = shares < 2 ? wave.task_count : KN_MAX(wave.task_count / (int64_t)shares, 1);
    plan->is_parallel |= wave.grain < wave.task_count;
    plan->cycles += wave.cycles;
    return wave;
}

kn_plan kn_make_steps(kn_planner *p) {
    former f = {p, p->request->general};
    kn_plan plan = {0};
    KN_LIST(kn_wave) waves = {0};
    for (size_t first = 0, end = 0; first < p->kernels.count; first = end) {
        while (end < p->kernels.count && p->kernels.items[end]->wave == p->kernels.items[first]->wave) end++;
        KN_PUSH(p->arena, waves, make_wave(&f, p->kernels.items + first, end - first, &plan));
    }
    plan.scratch_alignment = plan.scratch_bytes > KN_PAGE_BYTES ? KN_PAGE_BYTES : KN_LINE_BYTES;
    plan.scratch_bytes = (size_t)kn_round_up((int64_t)plan.scratch_bytes, (int64_t)plan.scratch_alignment);
    plan.waves = KN_COPY(p->request->lasting, waves.items, waves.count);
    plan.wave_count = waves.count;
    plan.kernels = (kn_plan_kernel **)kn_arena_copy(p->request->lasting, (const void *)f.distinct.items,
                                                    f.distinct.count, sizeof(kn_plan_kernel *));
    plan.kernel_count = f.distinct.count;
    return plan;
}
