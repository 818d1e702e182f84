#include "deploy/sweep.h"

#include "deploy/variants.h"
#include "runtime/interrupt.h"
#include "runtime/threads.h"

#include <stdio.h>

/* What one thread has found. It has cache lines of its own, by its size. */
typedef struct finder {
    const struct sweep *sweep;
    kn_arena arena;
    kn_map known_keys;
    KN_LIST(kn_image_source) kernels;
    bool has_planned;
    size_t unreported_points;

    int64_t index;     /* of the present point */
    kn_arena operands; /* at that point */
    bool has_read_specs;

    /* Of the first point that fails the whole line, if `status` is set */
    kerna_status status;
    int64_t failed_index;
    char message[KN_MESSAGE_BYTES];
} finder;

typedef struct sweep {
    const kn_sweep_request *request;
    const kn_entry *entry; /* the request's */

    kn_arena arena;
    finder *finders;
    int finder_count;
    _Atomic int64_t end; /* No point from here on matters, since an earlier one has failed the line. */
    atomic_size_t reported_points;
} sweep;

static void note_kernels(void *work, const kerna_call *call) {
    finder *f = work;
    for (size_t i = 0; i < call->plan.kernel_count; i++) {
        const kn_plan_kernel *kernel = call->plan.kernels[i];
        size_t *is_known = kn_map_at(&f->arena, &f->known_keys, &kernel->key, sizeof kernel->key);
        if (*is_known) continue;
        *is_known = true;
        kn_form form = kn_form_copy(&f->arena, &kernel->form);
        KN_PUSH(&f->arena, f->kernels,
                (kn_image_source){kernel->key, call->target, KN_COPY(&f->arena, &form, 1)});
    }
}

static void plan_point(void *argument) {
    finder *f = argument;
    const kn_entry *entry = f->sweep->entry;
    kn_point point = kn_point_at(&entry->ranges, f->index);
    f->has_read_specs = false;
    kn_arena_reset(&f->operands);
    const kerna_array *arrays = kn_entry_operands_at(&f->operands, entry, &point);
    f->has_read_specs = true;
    kn_operands operands = {entry->program->graph, arrays, arrays + entry->input_count, entry->input_count,
                            entry->output_count};
    kn_check(
        kn_plan_variants(&(kn_variants){entry->program, operands, entry->hints, f->sweep->request->targets,
                                        note_kernels, f, .guesses_rows = true}));
    f->has_planned = true;
}

/* Whether a call that fails so is at fault in its shapes or numbers, which other points may not be. */
static bool is_fault_of_point(kerna_status status) {
    return status == KERNA_ERROR_VALUE || status == KERNA_ERROR_AXIS || status == KERNA_ERROR_INDEX ||
           status == KERNA_ERROR_OVERFLOW || status == KERNA_ERROR_LIMIT || status == KERNA_ERROR_UNSUPPORTED;
}

/* Keeps this thread's message. */
static void note_failure(finder *f, kerna_status status) {
    f->status = status;
    f->failed_index = f->index;
    if (f->has_read_specs)
        (void)snprintf(f->message, sizeof f->message, "%s: the call is refused: %s", f->sweep->entry->where,
                       kerna_last_error());
    else
        (void)snprintf(f->message, sizeof f->message, "%s", kerna_last_error());
}

static void end_at(sweep *s, int64_t index) {
    int64_t end = s->end;
    while (index < end && !atomic_compare_exchange_weak(&s->end, &end, index)) continue;
}

/* All threads count, and the first one tells. The present point is not done yet, so the total is never told
 * here. */
static void report_progress(sweep *s, finder *f) {
    enum { POINTS_PER_REPORT = 4096 };
    const kn_sweep_request *request = s->request;
    if (request->progress && f->unreported_points == POINTS_PER_REPORT) {
        size_t done = atomic_fetch_add(&s->reported_points, POINTS_PER_REPORT) + POINTS_PER_REPORT;
        f->unreported_points = 0;
        if (f == s->finders) request->progress(request->user, done, (size_t)s->entry->point_count);
    }
    f->unreported_points++;
}

static void plan_points(void *work, int thread, int64_t begin, int64_t end) {
    sweep *s = work;
    finder *f = &s->finders[thread];
    for (f->index = begin; f->index < KN_MIN(end, s->end) && !kn_should_stop(); f->index++) {
        report_progress(s, f);
        kerna_status status = kn_try(plan_point, f);
        if (status == KERNA_OK || (f->has_read_specs && is_fault_of_point(status))) continue;
        note_failure(f, status);
        end_at(s, status == KERNA_ERROR_INTERRUPTED ? 0 : f->index);
    }
}

static _Noreturn void raise_failure(sweep *s, const finder *f, const char *remark) {
    const kn_ranges *ranges = &s->entry->ranges;
    kn_point point = kn_point_at(ranges, f->failed_index);
    kn_raise(f->status, "%.3000s (at %s%s)", f->message, kn_format_point(&s->arena, ranges, &point), remark);
}

/* An interrupt comes before all other failures, since the host must hear of it. */
static void check_failures(sweep *s) {
    const finder *first = NULL;
    for (const finder *f = s->finders; f < s->finders + s->finder_count; f++) {
        if (f->status == KERNA_ERROR_INTERRUPTED) kn_raise(f->status, "the call was interrupted");
        if (f->status != KERNA_OK && (!first || f->failed_index < first->failed_index)) first = f;
    }
    if (first) raise_failure(s, first, "");
}

/* The last point tells most about why, since extents of 0 and 1 bring faults of their own. */
static void check_any_planned(sweep *s) {
    for (int i = 0; i < s->finder_count; i++) {
        if (s->finders[i].has_planned) return;
    }
    finder *f = s->finders;
    f->index = s->entry->point_count - 1;
    note_failure(f, kn_try(plan_point, f));
    if (f->status != KERNA_OK) raise_failure(s, f, "; it is refused at all other points too");
}

static void run_sweep(void *argument) {
    enum { POINTS_WORTH_A_THREAD = 16 };
    sweep *s = argument;
    const kerna_context *context = s->entry->program->context;
    int64_t count = s->entry->point_count;
    s->end = count;
    int threads = (int)KN_MIN(kerna_context_threads(context), count / POINTS_WORTH_A_THREAD + 1);
    s->finders = KN_NEW(&s->arena, finder, threads);
    for (s->finder_count = 0; s->finder_count < threads; s->finder_count++)
        s->finders[s->finder_count].sweep = s;
    kn_check(kn_interruptible_for(context->executor, threads, count, POINTS_WORTH_A_THREAD, plan_points, s));
    check_failures(s);
    check_any_planned(s);
    if (s->request->progress) s->request->progress(s->request->user, (size_t)count, (size_t)count);
    for (int i = 0; i < threads; i++) {
        KN_EACH(kernel, s->finders[i].kernels) s->request->take(s->request->work, *kernel);
    }
}

kerna_status kn_sweep(const kn_sweep_request *request) {
    sweep s = {request, request->entry};
    kerna_status status = kn_try(run_sweep, &s);
    for (int i = 0; i < s.finder_count; i++) {
        kn_arena_free(&s.finders[i].arena);
        kn_arena_free(&s.finders[i].operands);
    }
    kn_arena_free(&s.arena);
    return status;
}
