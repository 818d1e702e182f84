#include "api/log.h"

#include "api/call.h"
#include "api/line.h"
#include "runtime/cpu.h"
#include "runtime/perf.h"
#include "support/printable.h"
#include "syntax/spec.h"

enum { SHOWN_INPUTS = 8, LONGEST_NAME = 40 };

static const char *abridge(kn_arena *arena, const kerna_call *call) {
    const kerna_program *program = call->program;
    kn_text text = {0};
    kn_print(arena, &text, "%s", kn_graph_summary(program->graph));
    for (size_t i = 0; i < KN_MIN(program->input_count, (size_t)SHOWN_INPUTS); i++) {
        kn_print(arena, &text, "%s%s=%s", i ? ", " : " with ",
                 kn_printable(arena, kn_graph_input_name(program->graph, i), LONGEST_NAME),
                 kn_format_spec(arena, &call->described[i]));
    }
    kn_print(arena, &text, "%s (it is too long to show: set KERNA_RECORD to have it written)",
             program->input_count > SHOWN_INPUTS ? ", ..." : "");
    return text.items;
}

static const char *describe(kn_arena *arena, const void *argument) {
    const kerna_call *call = argument;
    if (strnlen(kn_graph_text(call->program->graph), KN_LONGEST_SUBJECT) < KN_LONGEST_SUBJECT) {
        const char *line = kn_logged_line(arena, call);
        if (strlen(line) <= KN_LONGEST_SUBJECT) return line;
    }
    return abridge(arena, call);
}

kn_subject kn_subject_of(const kerna_call *call) {
    return (kn_subject){describe, call};
}

void kn_note_plan(const kerna_call *call) {
    kerna_context *context = call->program->context;
    atomic_fetch_add(&context->plans, 1);
    kn_log_line(&context->store.log, KERNA_LOG_DEBUG, kn_subject_of(call),
                "plan: no recent call has these operands; kernels %zu, temporaries %zu bytes",
                call->plan.kernel_count, call->plan.temporary_bytes);
}

void kn_note_flaw(const kerna_call *call) {
    kerna_context *context = call->program->context;
    atomic_fetch_add(&context->unproved, 1);
    kn_log_line(&context->store.log, KERNA_LOG_WARNING, kn_subject_of(call),
                "proof: the plainest plan serves a call, since in the first one %s", call->plan.flaw);
}

/* The plan has a kernel, or the evaluator would not have been needed. By now all of them may be there. */
static kn_hash first_missing_key(const kn_code_store *store, const kn_plan *plan) {
    kn_bundle_row row;
    for (size_t i = 0; i < plan->kernel_count; i++) {
        const kn_plan_kernel *kernel = plan->kernels[i];
        if (!kernel->held && !kn_shelf_find(&store->bundles, kernel->key, &row)) return kernel->key;
    }
    return plan->kernels[0]->key;
}

/* If one has, this thread's message says why. */
static bool has_failed_job(kn_background *background, const kn_plan *plan) {
    for (size_t i = 0; background && i < plan->kernel_count; i++) {
        if (kn_job_has_failed(background, plan->kernels[i]->key)) return true;
    }
    return false;
}

#define EXPLAIN(call, ...)                                                                                   \
    kn_log_line(&(call)->program->context->store.log, KERNA_LOG_INFO, kn_subject_of(call),                   \
                "evaluator: it runs this call, since " __VA_ARGS__)

static void explain_lack_of_kernels(const kerna_call *call) {
    const kerna_context *context = call->program->context;
    uint64_t key = first_missing_key(&context->store, &call->plan).low;
    const char *no_compiler = context->why_no_compiler;
    if (!kn_is_evaluated(call))
        EXPLAIN(call, "kernel " KN_KEY " is still compiling", key);
    else if (no_compiler)
        EXPLAIN(call, "no bundle or cache has kernel " KN_KEY " for %s, and %s", key,
                kn_target_name(call->target), no_compiler);
    else if (has_failed_job(context->background, &call->plan))
        EXPLAIN(call, "%s", kerna_last_error());
    else
        EXPLAIN(call, "one of its kernels failed to compile");
}

void kn_note_fallback(const kerna_call *call) {
    kerna_context *context = call->program->context;
    atomic_fetch_add(&context->fallbacks, 1);
    if (context->always_evaluates)
        EXPLAIN(call, "the context's plan is general");
    else if (kn_log_wants(&context->store.log, KERNA_LOG_INFO))
        explain_lack_of_kernels(call);
}
