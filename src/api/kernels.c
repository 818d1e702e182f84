/* Gets a call's kernels: from memory, a bundle, the disk cache or the code generator, in that order. */
#include "api/call.h"
#include "api/line.h"
#include "runtime/compiler.h"
#include "runtime/cpu.h"
#include "runtime/interrupt.h"
#include "runtime/perf.h"
#include "support/stack.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#define LOG(context, ...)                                                                                    \
    do {                                                                                                     \
        if ((context)->log) (void)fprintf(stderr, "kerna: " __VA_ARGS__);                                    \
    } while (0)

typedef struct expansion {
    const kn_plan_kernel *kernel;
    kn_arena arena;
    kn_code code;
} expansion;

static void expand(void *argument) {
    expansion *e = argument;
    e->code = kn_form_expand(&e->arena, &e->kernel->form, e->kernel->name);
}

static uint64_t nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

kerna_status kn_need_compiler(const kerna_context *context) {
    return context->jit ? kn_open_compiler() : kn_fail(KERNA_ERROR_COMPILE, "the JIT is off");
}

kerna_status kn_generate(kerna_context *context, const kn_plan_kernel *kernel, kn_image *image) {
    expansion e = {kernel};
    uint64_t start = nanoseconds();
    kerna_status status = kn_try_on_large_stack(expand, &e);
    if (status == KERNA_OK) status = kn_compile(&e.code, kernel->form.target, image);
    kn_arena_free(&e.arena);
    if (status != KERNA_OK) return status;
    uint64_t spent = nanoseconds() - start;
    atomic_fetch_add(&context->compiles, 1);
    atomic_fetch_add(&context->compile_ns, spent);
    LOG(context, "compile: kernel %016" PRIx64 " for %s; %zu bytes in %" PRIu64 ".%" PRIu64 " ms\n",
        kernel->key.low, kn_target_name(kernel->form.target), image->size, spent / 1000000,
        spent / 100000 % 10);
    return KERNA_OK;
}

typedef struct search {
    const kerna_call *call;
    const kn_plan_kernel *kernel;
    bool may_compile;
    bool is_missing; /* it is in no cache, and was not compiled */
} search;

static kerna_status copy_from_bundle(kerna_context *context, kn_bundle_row row, kn_image *image) {
    *image = (kn_image){malloc(row.image.size), row.image.size, row.image.entry};
    if (!image->bytes) return kn_fail_memory(image->size);
    memcpy(image->bytes, row.image.bytes, image->size);
    atomic_fetch_add(&context->bundle_hits, 1);
    LOG(context, "bundle: kernel %016" PRIx64 " for %s\n", row.key.low, row.target);
    return KERNA_OK;
}

static kerna_status make_image(void *argument, kn_image *image) {
    search *s = argument;
    kerna_context *context = s->call->program->context;
    kn_hash key = s->kernel->key;
    const char *target = kn_target_name(s->call->target);
    kn_bundle_row row;
    if (kn_shelf_find(&context->bundles, key, &row)) return copy_from_bundle(context, row, image);
    const char *reason = kn_disk_read(&context->disk, key, image);
    if (reason == kn_disk_lacks_memory) return kn_fail(KERNA_ERROR_MEMORY, "the disk cache %s", reason);
    if (!reason) {
        atomic_fetch_add(&context->disk_hits, 1);
        LOG(context, "disk: kernel %016" PRIx64 " for %s\n", key.low, target);
        return KERNA_OK;
    }
    LOG(context, "miss: kernel %016" PRIx64 " is in no bundle%s, and the disk cache %s\n", key.low,
        kn_shelf_count(&context->bundles) && !(kn_shelf_targets(&context->bundles) & context->bundle_targets)
            ? " (none has code for this build and CPU)"
            : "",
        reason);
    s->is_missing = !s->may_compile || kn_need_compiler(context) != KERNA_OK;
    kerna_status status = s->is_missing ? KERNA_ERROR_COMPILE : kn_generate(context, s->kernel, image);
    if (status != KERNA_OK || !context->disk.folder) return status;
    row = (kn_bundle_row){key, target, kn_graph_summary(s->call->program->graph), *image};
    if (!kn_disk_write(&context->disk, row))
        LOG(context, "disk: kernel %016" PRIx64 " cannot be kept in %s\n", key.low, context->disk.folder);
    return KERNA_OK;
}

static kerna_status load_kernels(const kerna_call *call, bool may_compile, bool *is_missing) {
    kerna_context *context = call->program->context;
    for (size_t i = 0; i < call->plan.kernel_count; i++) {
        kn_plan_kernel *kernel = call->plan.kernels[i];
        if (kernel->held) continue;
        search s = {call, kernel, may_compile};
        const kn_loaded *loaded = NULL, *none = NULL;
        kerna_status status = may_compile ? kn_check_interrupt() : KERNA_OK;
        if (status == KERNA_OK)
            status = kn_cache_take(context->kernels, kernel->key, make_image, &s, &loaded);
        *is_missing = s.is_missing;
        if (status != KERNA_OK) return status;
        if (context->perf)
            kn_perf_name((kn_loaded *)loaded, kernel->key, kn_graph_summary(call->program->graph));
        /* Threads that race here hold the same kernel, and one hold is enough. */
        kernel->entry = loaded->entry;
        if (!atomic_compare_exchange_strong(&kernel->held, &none, loaded))
            kn_cache_give(context->kernels, loaded);
    }
    return KERNA_OK;
}

kerna_status kn_check_served(kerna_call *call) {
    if (call->is_compiled || call->is_unserved) return KERNA_OK;
    bool is_missing = false;
    kerna_status status = load_kernels(call, false, &is_missing);
    if (is_missing && kn_need_compiler(call->program->context) != KERNA_OK) call->is_unserved = true;
    return status == KERNA_ERROR_MEMORY ? status : KERNA_OK;
}

typedef struct complaint {
    const kerna_call *call;
    kn_arena arena;
} complaint;

/* The message so far says why there is no compiler. */
static void explain_miss(void *argument) {
    enum { ROOM_FOR_SENTENCES = 1024 };
    complaint *c = argument;
    const kerna_context *context = c->call->program->context;
    const char *unfit = kn_shelf_describe_unfit(&context->bundles, context->bundle_targets, &c->arena);
    const char *line = kn_manifest_line(&c->arena, c->call);
    if (strlen(line) + strlen(unfit) > KN_MESSAGE_BYTES - ROOM_FOR_SENTENCES)
        line = "(it is too long to show: set KERNA_RECORD to have it written)";
    kn_raise(
        KERNA_ERROR_COMPILE,
        "no bundle or cache has this call's kernels, and %.800s. %sTo precompile the call, add this line to "
        "the manifest:\n%s",
        kerna_last_error(), unfit, line);
}

kerna_status kn_call_compile(kerna_call *call) {
    kerna_status status = kn_record(call);
    if (status != KERNA_OK) return status;
    if (!call->program->context->runs_target) {
        return kn_fail(KERNA_ERROR_COMPILE,
                       "this CPU cannot run the target %s, whose code can only be dumped",
                       kn_target_name(call->target));
    }
    bool is_missing = false;
    status = load_kernels(call, true, &is_missing);
    if (status == KERNA_OK) atomic_store_explicit(&call->is_compiled, true, memory_order_release);
    if (!is_missing) return status;
    complaint c = {call};
    status = kn_try(explain_miss, &c);
    kn_arena_free(&c.arena);
    return status;
}
