#include "api/context.h"

#include "runtime/cpu.h"
#include "runtime/functions.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <strings.h>

#define DEFAULT_POOL_BYTES (INT64_C(512) << 20)

const char *kerna_version(void) {
    return KERNA_VERSION;
}

/* NULL for a variable that is unset or empty */
static const char *variable(const char *name) {
    const char *text = getenv(name);
    return text && *text ? text : NULL;
}

/* Leaves `*number` alone if the variable is not set. */
static kerna_status read_number(const char *name, int64_t least, int64_t most, int64_t *number) {
    const char *text = variable(name);
    if (!text) return KERNA_OK;
    char *end = NULL;
    errno = 0;
    long long value = strtoll(text, &end, 10);
    bool has_digits = end != text;
    while (isspace((unsigned char)*end)) end++;
    if (!has_digits || *end || errno || value < least || value > most) {
        return kn_fail(KERNA_ERROR_VALUE, "%s is '%s', but must be a whole number from %lld to %lld", name,
                       text, (long long)least, (long long)most);
    }
    *number = value;
    return KERNA_OK;
}

static kerna_status read_target(const char *name, kerna_context *context) {
    name = name ? name : variable("KERNA_TARGET");
    context->target = kn_best_target();
    if (name && !kn_target_from_name(name, &context->target)) {
        return kn_fail(KERNA_ERROR_VALUE,
                       "unknown target '%s': the targets are x86-64-v2, x86-64-v3, x86-64-v4 and aarch64",
                       name);
    }
    context->functions = kn_cpu_runs(context->target) ? kn_functions(context->target) : NULL;
    return KERNA_OK;
}

static kerna_status read_plan(const char *name, kerna_context *context) {
    name = name ? name : variable("KERNA_PLAN");
    context->general = name && strcasecmp(name, "general") == 0;
    if (name && !context->general && strcasecmp(name, "specialized") != 0)
        return kn_fail(KERNA_ERROR_VALUE, "unknown plan '%s': the plans are specialized and general", name);
    return KERNA_OK;
}

static kerna_status configure(kerna_context *context, const kerna_options *options) {
    int64_t threads = options->threads, log = options->log;
    int64_t pool_bytes = options->pool_bytes ? KN_MAX(options->pool_bytes, 0) : DEFAULT_POOL_BYTES;
    kerna_status status = read_target(options->target, context);
    if (status == KERNA_OK) status = read_plan(options->plan, context);
    if (status == KERNA_OK && !threads) status = read_number("KERNA_THREADS", 1, KN_MAX_THREADS, &threads);
    if (status == KERNA_OK && !log) status = read_number("KERNA_LOG", 0, 1, &log);
    if (status == KERNA_OK && !options->pool_bytes)
        status = read_number("KERNA_POOL_BYTES", 0, INT64_MAX, &pool_bytes);
    if (status == KERNA_OK)
        status = kerna_context_set_threads(context, threads ? (int)threads : kn_default_threads());
    if (status != KERNA_OK) return status;
    context->log = log > 0;
    context->kernels = kn_cache_new();
    context->pool = kn_pool_new((size_t)pool_bytes);
    return context->kernels && context->pool ? KERNA_OK : kn_fail_memory(sizeof *context);
}

/* A caller built against another release has a shorter or longer struct. */
static kerna_status copy_options(const kerna_options *given, kerna_options *options) {
    if (given->size < sizeof given->size)
        return kn_fail(KERNA_ERROR_VALUE, "the options' size must be set to sizeof(kerna_options)");
    memcpy(options, given, KN_MIN(given->size, sizeof *options));
    for (size_t i = sizeof *options; i < given->size; i++) {
        if (((const char *)given)[i])
            return kn_fail(KERNA_ERROR_VALUE, "the options set a member that release %s lacks",
                           KERNA_VERSION);
    }
    return KERNA_OK;
}

kerna_status kerna_context_new(const kerna_options *options, kerna_context **context) {
    if (!context) return kn_fail(KERNA_ERROR_VALUE, "the place for the context is NULL");
    *context = NULL;
    kerna_options own = {0};
    kerna_status status = options ? copy_options(options, &own) : KERNA_OK;
    if (status != KERNA_OK) return status;
    kerna_context *made = calloc(1, sizeof *made);
    if (!made) return kn_fail_memory(sizeof *made);
    made->references = 1;
    status = configure(made, &own);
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
    kn_cache_free(context->kernels);
    kn_pool_release(context->pool);
    free(context);
}

const char *kerna_context_target(const kerna_context *context) {
    return context ? kn_target_name(context->target) : NULL;
}

int kerna_context_threads(const kerna_context *context) {
    return context ? context->threads : 0;
}

kerna_status kerna_context_set_threads(kerna_context *context, int threads) {
    if (!context) return kn_fail(KERNA_ERROR_VALUE, "the context is NULL");
    if (threads < 1 || threads > KN_MAX_THREADS)
        return kn_fail(KERNA_ERROR_VALUE, "the thread count is %d, but must be from 1 to %d", threads,
                       KN_MAX_THREADS);
    context->threads = threads;
    return KERNA_OK;
}

void kerna_context_stats(const kerna_context *context, kerna_stats *stats) {
    if (!context || !stats) return;
    kerna_stats own = {.size = stats->size,
                       .compiles = context->compiles,
                       .plans = context->plans,
                       .compile_ns = context->compile_ns,
                       .pool_bytes = kn_pool_idle_bytes(context->pool)};
    memcpy(stats, &own, KN_MIN(own.size, sizeof own));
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
