/* Fuses the program, and then takes one kernel at a time: schedules it, splits it into a form and arguments,
 * and proves it. Only the step that comes out is kept. */
#include "plan/plan.h"

#include "fuse/measure.h"
#include "plan/describe.h"
#include "plan/known_forms.h"
#include "proof/proof.h"
#include "support/integers.h"

typedef struct planner {
    const kn_plan_request *request;
    kn_fusion fusion;
    kn_proof proof;
    kn_plan plan;
    KN_LIST(kn_plan_kernel *) kernels;
    kn_map kernel_numbers; /* from a key to its index + 1 */
    kn_text kernel_texts;  /* if the plan is described */
} planner;

static kn_plan_kernel *kernel_with_form(planner *p, const kn_form *form) {
    const kn_plan_request *request = p->request;
    kn_hash key = kn_form_hash(request->fleeting, form);
    size_t *number = kn_map_at(request->arena, &p->kernel_numbers, &key, sizeof key);
    if (!*number) {
        kn_plan_kernel *kernel = KN_NEW(request->lasting, kn_plan_kernel, 1);
        kernel->key = key;
        const kn_form *shared = request->known_forms ? kn_shared_form(request->known_forms, key, form) : NULL;
        kernel->form = shared ? *shared : kn_form_copy(request->lasting, form);
        kernel->name =
            p->kernels.count ? kn_arena_format(request->lasting, "kernel%zu", p->kernels.count) : "kernel0";
        KN_PUSH(request->lasting, p->kernels, kernel);
        *number = p->kernels.count;
    }
    return p->kernels.items[*number - 1];
}

static void note_extents(kn_plan *plan, const kn_schedule *schedule) {
    kn_add_extents(&plan->loosened, &schedule->loosened);
    kn_add_extents(&plan->unrolled, &schedule->unrolled);
    plan->is_flexible = schedule->is_flexible && kn_has_any_extent(&plan->loosened);
    KN_EACH(nest, schedule->nests) {
        for (int axis = 0; axis < nest->stage->rank; axis++)
            kn_add_extent(&plan->extents, nest->stage->axes[axis].extent);
    }
}

static kn_shortcut shortcut_of(const kn_kernel *kernel, const kn_form *form) {
    const kn_stage *stage = kernel->stages.items[0];
    if (!(stage->rules & kn_rule_bit(KN_RULE_STOP_EARLY)) || stage->split_axis == KN_NONE ||
        stage->results.count > 1)
        return (kn_shortcut){0};
    const kn_result *result = stage->results.items;
    return (kn_shortcut){.exists =
                             kn_footprint(stage, &stage->accesses.items[result->access]) == sizeof(bool),
                         .value = result->reduction == KN_REDUCE_ANY,
                         .buffer = form->stages[0].accesses[result->access].start.value};
}

/* Adds the kernel to the end of a wave, as `step`. Returns the flaw that its proof has found, or NULL. */
static const char *add_step(planner *p, const kn_kernel *kernel, kn_wave *wave, kn_step *step) {
    const double launch_cycles = 64;
    const kn_plan_request *request = p->request;
    kn_arena_reset(request->fleeting);
    const kn_schedule *schedule = kn_schedule_kernel(request, kernel);
    kn_binding binding = kn_bind_schedule(schedule);
    /* The limits on terms keep a kernel far below this. */
    if (binding.pointers.count > KN_MAX_BUFFERS)
        kn_raise(KERNA_ERROR_LIMIT, "one kernel passes the limit of %d arrays", KN_MAX_BUFFERS);
    const char *flaw = kn_prove_kernel(&p->proof, kernel, &binding);
    if (flaw) return flaw;

    *step = (kn_step){kernel_with_form(p, &binding.form),
                      KN_COPY(request->lasting, binding.parameters.items, binding.parameters.count),
                      KN_COPY(request->lasting, binding.pointers.items, binding.pointers.count),
                      (int)binding.pointers.count,
                      .first_task = wave->task_count,
                      binding.task_count,
                      binding.tasks_per_poll,
                      shortcut_of(kernel, &binding.form)};
    note_extents(&p->plan, schedule);
    wave->step_count++;
    wave->tactics |= binding.tactics;
    wave->kernels_key += step->kernel->key.low;
    wave->task_count += binding.task_count;
    wave->cycles += schedule->cycles + launch_cycles;
    p->plan.scratch_bytes = KN_MAX(p->plan.scratch_bytes, (size_t)binding.scratch_bytes);
    if (request->description) kn_describe_kernel(request, &p->kernel_texts, schedule, step->kernel);
    return NULL;
}

static void finish_wave(planner *p, kn_wave *wave) {
    const kn_thresholds *thresholds = p->fusion.thresholds;
    double shares = KN_MIN(wave->cycles / (double)thresholds->task_cycles, 2 * (double)thresholds->max_tasks);
    wave->grain = shares < 2 ? wave->task_count : KN_MAX(wave->task_count / (int64_t)shares, 1);
    wave->is_worth_timing = wave->tactics && wave->cycles >= (double)thresholds->trial_cycles;
    p->plan.is_parallel |= wave->grain < wave->task_count;
    p->plan.cycles += wave->cycles;
}

static bool starts_wave(const kn_fusion *fusion, size_t index) {
    return index == 0 || fusion->kernels.items[index]->wave != fusion->kernels.items[index - 1]->wave;
}

static const char *make_waves(planner *p) {
    const kn_fusion *fusion = &p->fusion;
    for (size_t i = 0; i < fusion->kernels.count; i++) p->plan.wave_count += starts_wave(fusion, i);
    kn_wave *waves = KN_NEW(p->request->lasting, kn_wave, p->plan.wave_count);
    kn_step *steps = KN_NEW(p->request->lasting, kn_step, fusion->kernels.count);
    for (size_t i = 0, started = 0; i < fusion->kernels.count; i++) {
        if (starts_wave(fusion, i)) waves[started++].steps = &steps[i];
        const char *flaw = add_step(p, fusion->kernels.items[i], &waves[started - 1], &steps[i]);
        if (flaw) return flaw;
    }
    for (size_t i = 0; i < p->plan.wave_count; i++) finish_wave(p, &waves[i]);
    p->plan.waves = waves;
    return NULL;
}

/* Returns the first flaw that the proof finds, or NULL. */
static const char *try_planning(planner *p, const kn_plan_request *request) {
    *p = (planner){request, kn_fuse(request)};
    const char *flaw = kn_start_proof(&p->proof, &p->fusion);
    if (!flaw) flaw = make_waves(p);
    return flaw ? flaw : kn_finish_proof(&p->proof);
}

static kn_plan finish_plan(planner *p, const char *flaw) {
    kn_plan plan = p->plan;
    plan.flaw = flaw;
    plan.updates_in_place = p->fusion.is_updated_in_place != NULL;
    plan.kernels = p->kernels.items;
    plan.kernel_count = p->kernels.count;
    plan.temporary_bytes = (size_t)p->fusion.temporary_bytes;
    plan.scratch_alignment = plan.scratch_bytes > KN_PAGE_BYTES ? KN_PAGE_BYTES : KN_LINE_BYTES;
    plan.scratch_bytes = (size_t)kn_round_up((int64_t)plan.scratch_bytes, (int64_t)plan.scratch_alignment);
    if (p->request->description) kn_describe_plan(p->request, &plan, &p->kernel_texts);
    return plan;
}

kn_plan kn_make_plan(const kn_plan_request *request) {
    planner p;
    const char *flaw = try_planning(&p, request);
    if (!flaw) return finish_plan(&p, NULL);
    kn_plan_request plain = *request;
    plain.tuning = &kn_plain_tuning;
    const char *last_flaw = request->tuning->is_strict ? flaw : try_planning(&p, &plain);
    if (last_flaw)
        kn_raise(KERNA_ERROR_COMPILE, "the plan of this call fails its proof, which is a fault in Kerna: %s",
                 last_flaw);
    return finish_plan(&p, flaw);
}
