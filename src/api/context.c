/* The public functions on a context. options.c sets one up. */
#include "api/context.h"

#include "runtime/cpu.h"
#include "runtime/openmp.h"

#include <stdlib.h>

const char *kerna_version(void) {
    return KERNA_VERSION;
}

kerna_status kerna_context_new(const kerna_options *options, kerna_context **context) {
    if (!context) return kn_fail(KERNA_ERROR_VALUE, "the place for the context is NULL");
    *context = NULL;
    kerna_context *made = calloc(1, sizeof *made);
    if (!made) return kn_fail_memory(sizeof *made);
    made->references = 1;
    kerna_status status = kn_configure(made, options);
    if (status == KERNA_OK)
        *context = made;
    else
        kerna_context_free(made);
    return status;
}

void kn_context_retain(kerna_context *context) {
    atomic_fetch_add_explicit(&context->references, 1, memory_order_relaxed);
}

void kerna_context_free(kerna_context *context) {
    if (!context || atomic_fetch_sub_explicit(&context->references, 1, memory_order_acq_rel) != 1) return;
    kn_background_free(context->background);
    free(context->why_no_compiler);
    kn_code_store_free(&context->store);
    kn_recorder_free(context->recorder);
    kn_pool_release(context->pool);
    kn_trials_free(context->trials);
    kn_free_workbench(context->spare_workbench);
    free(context);
}

const char *kerna_context_target(const kerna_context *context) {
    return context ? kn_target_name(context->target) : NULL;
}

int kerna_context_threads(const kerna_context *context) {
    if (!context) return 0;
    int threads = context->threads;
    return threads > 1 && context->follows_openmp ? kn_within_openmp_limit(threads) : threads;
}

kerna_status kerna_context_set_threads(kerna_context *context, int threads) {
    if (!context) return kn_fail(KERNA_ERROR_VALUE, "the context is NULL");
    if (threads < 1 || threads > KN_MAX_THREADS)
        return kn_fail(KERNA_ERROR_VALUE, "the thread count is %d, but must be from 1 to %d", threads,
                       KN_MAX_THREADS);
    context->threads = threads;
    context->follows_openmp = false;
    return KERNA_OK;
}

void kerna_context_stats(const kerna_context *context, kerna_stats *stats) {
    if (!context || !stats) return;
    kn_job_counts jobs = kn_count_jobs(context->background);
    kerna_stats own = {.size = stats->size,
                       .compiles = context->store.compiles,
                       .disk_hits = context->store.disk_hits,
                       .bundle_hits = context->store.bundle_hits,
                       .plans = context->plans,
                       .compile_ns = context->store.compile_ns,
                       .pool_bytes = kn_pool_idle_bytes(context->pool),
                       .code_bytes = kn_cache_bytes(context->store.cache),
                       .unproved = context->unproved,
                       .fallbacks = context->fallbacks,
                       .pending_compiles = jobs.pending,
                       .failed_compiles = jobs.failed};
    memcpy(stats, &own, KN_MIN(own.size, sizeof own));
}

kerna_status kerna_wait_for_compiles(kerna_context *context) {
    if (!context) return kn_fail(KERNA_ERROR_VALUE, "the context is NULL");
    return context->background ? kn_background_wait(context->background) : KERNA_OK;
}

kerna_status kerna_load_bundle(kerna_context *context, const char *path) {
    if (!context || !path) return kn_fail(KERNA_ERROR_VALUE, "the context or the bundle's path is NULL");
    return kn_shelf_add_file(&context->store.bundles, path);
}

kerna_status kerna_load_bundle_bytes(kerna_context *context, const void *bytes, size_t length) {
    if (!context || (!bytes && length))
        return kn_fail(KERNA_ERROR_VALUE, "the context or the bundle's bytes are NULL");
    return kn_shelf_add_bytes(&context->store.bundles, bytes, length);
}

void *kerna_buffer_new(kerna_context *context, size_t bytes) {
    void *buffer = context ? kn_pool_take(context->pool, bytes) : NULL;
    if (!buffer) kn_fail_memory(bytes);
    return buffer;
}

void kerna_buffer_free(void *buffer) {
    kn_pool_give(buffer);
}

void kerna_pool_set_limit(kerna_context *context, size_t bytes) {
    if (context) kn_pool_limit(context->pool, bytes);
}

void kerna_pool_trim(kerna_context *context) {
    if (context) kn_pool_empty(context->pool);
}
