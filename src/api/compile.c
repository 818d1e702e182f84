/* Hands a plan's kernels to the code generator, for machine code or for text. */
#include "api/call.h"
#include "runtime/compiler.h"
#include "runtime/cpu.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

typedef struct expansion {
    kerna_context *context;
    kn_plan_kernel *const *kernels;
    size_t count;
    kn_arena arena;
    kn_code *codes;
} expansion;

static void expand(void *argument) {
    expansion *e = argument;
    e->codes = KN_NEW(&e->arena, kn_code, e->count);
    for (size_t i = 0; i < e->count; i++)
        e->codes[i] = kn_form_expand(&e->arena, &e->kernels[i]->form, e->kernels[i]->name);
}

static uint64_t nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static kerna_status make_image(void *argument, kn_image *image) {
    expansion *e = argument;
    uint64_t start = nanoseconds();
    kerna_status status = kn_try(expand, e);
    if (status == KERNA_OK) status = kn_compile(e->codes, e->context->target, image);
    kn_arena_free(&e->arena);
    if (status != KERNA_OK) return status;
    uint64_t spent = nanoseconds() - start;
    atomic_fetch_add(&e->context->compiles, 1);
    atomic_fetch_add(&e->context->compile_ns, spent);
    if (e->context->log) {
        (void)fprintf(stderr, "kerna: compile: kernel %016" PRIx64 " is in no cache; %zu bytes in %.1f ms\n",
                      e->kernels[0]->key.low, image->size, (double)spent / 1e6);
    }
    return KERNA_OK;
}

kerna_status kn_context_compile(kerna_context *context, const kn_plan *plan) {
    if (!context->functions) {
        return kn_fail(KERNA_ERROR_COMPILE,
                       "this CPU cannot run the target %s, whose code can only be dumped",
                       kn_target_name(context->target));
    }
    for (size_t i = 0; i < plan->kernel_count; i++) {
        kn_plan_kernel *kernel = plan->kernels[i];
        kn_kernel_entry entry = kernel->entry;
        expansion e = {context, &plan->kernels[i], 1};
        kerna_status status =
            entry ? KERNA_OK : kn_cache_get(context->kernels, kernel->key, make_image, &e, &entry);
        if (status != KERNA_OK) return status;
        kernel->entry = entry;
    }
    return KERNA_OK;
}

kerna_status kerna_dump(const kerna_call *call, kerna_stage stage, char **text) {
    if (text) *text = NULL;
    if (!call || !text) return kn_fail(KERNA_ERROR_VALUE, "the call, or the place for the text, is NULL");
    if ((unsigned)stage > KERNA_STAGE_ASM)
        return kn_fail(KERNA_ERROR_VALUE, "there is no stage %d", (int)stage);
    if (stage == KERNA_STAGE_PLAN) return kn_call_describe(call, text);
    expansion e = {call->program->context, call->plan.kernels, call->plan.kernel_count};
    kerna_status status = kn_try(expand, &e);
    if (status == KERNA_OK) status = kn_compile_text(e.codes, e.count, e.context->target, stage, text);
    kn_arena_free(&e.arena);
    return status;
}

void kerna_text_free(char *text) {
    free(text);
}
