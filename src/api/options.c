/* Sets up a context from its options, the environment and the defaults, in that order. */
#include "api/context.h"

#include "runtime/compiler.h"
#include "runtime/cpu.h"
#include "runtime/files.h"

#include <ctype.h>
#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

enum { DEFAULT_POOL_BYTES = 512 << 20, DEFAULT_CACHE_BYTES = 256 << 20, DEFAULT_CODE_BYTES = 16 << 20 };

typedef struct setup {
    kerna_context *context;
    const kerna_options *given;
    kn_arena arena;
} setup;

/* NULL for a variable that is unset or empty. A privileged program takes none, as some name code to run. */
static const char *variable(const char *name) {
    const char *text = secure_getenv(name);
    return text && *text ? text : NULL;
}

static int64_t number_in(const char *name, int64_t least, int64_t most, int64_t otherwise) {
    const char *text = variable(name);
    if (!text) return otherwise;
    char *end = NULL;
    errno = 0;
    long long value = strtoll(text, &end, 10);
    bool has_digits = end != text;
    while (isspace((unsigned char)*end)) end++;
    if (!has_digits || *end || errno || value < least || value > most) {
        kn_raise(KERNA_ERROR_VALUE, "%s is '%s', but must be a whole number from %lld to %lld", name, text,
                 (long long)least, (long long)most);
    }
    return value;
}

/* A size or a switch of 0 leaves the choice to the variable, and a negative one means none or off. */

static size_t size_option(int64_t given, const char *name, int64_t otherwise) {
    return (size_t)(given ? KN_MAX(given, 0) : number_in(name, 0, INT64_MAX, otherwise));
}

/* Reads "on", "off" or a word that means the same. */
static bool read_switch(const char *text, bool *is_on) {
    static const char *const words[][2] = {{"0", "1"}, {"off", "on"}, {"false", "true"}, {"no", "yes"}};
    for (size_t i = 0; i < KN_COUNT(words); i++) {
        *is_on = strcasecmp(text, words[i][true]) == 0;
        if (*is_on || strcasecmp(text, words[i][false]) == 0) return true;
    }
    return false;
}

static bool switch_option(int given, const char *name, bool otherwise) {
    const char *text = variable(name);
    if (given || !text) return given ? given > 0 : otherwise;
    bool is_on = false;
    if (!read_switch(text, &is_on))
        kn_raise(KERNA_ERROR_VALUE, "%s is '%s', but must be on, off, 1 or 0", name, text);
    return is_on;
}

static const char *text_option(const char *given, const char *name) {
    return given ? given : variable(name);
}

/* Unless a target is named, bundles may supply any that this CPU runs. */
static void set_target(kerna_context *context, const char *name) {
    context->target = kn_best_target();
    if (name) kn_check(kn_parse_target(name, &context->target));
    context->runs_target = kn_cpu_runs(context->target);
    for (kn_target target = 0; target < KN_TARGET_COUNT; target++) {
        if (kn_cpu_runs(target) && (!name || target == context->target))
            context->store.bundle_targets |= 1U << target;
    }
}

static void set_plan(kerna_context *context, const char *name) {
    context->always_evaluates = name && strcasecmp(name, "general") == 0;
    if (name && !context->always_evaluates && strcasecmp(name, "specialized") != 0)
        kn_raise(KERNA_ERROR_VALUE, "unknown plan '%s': the plans are specialized and general", name);
}

/* An option that turns the JIT on or off, or asks for the background, leaves the variable no say. */
static void set_jit(kerna_context *context, const kerna_options *given) {
    const char *text = given->jit || given->background > 0 ? NULL : variable("KERNA_JIT");
    bool names_background = text && strcasecmp(text, "background") == 0;
    context->store.jit = given->jit >= 0;
    if (text && !names_background && !read_switch(text, &context->store.jit))
        kn_raise(KERNA_ERROR_VALUE, "KERNA_JIT is '%s', but must be on, off, 1, 0 or background", text);
    bool wants_background = given->background ? given->background > 0 : names_background;
    if (!wants_background || !context->store.jit || !kn_compiler_version()) return;
    context->background = kn_background_new(&context->store);
    if (!context->background) kn_check(kn_fail_memory(sizeof *context));
}

static void set_log(kerna_context *context, const kerna_options *given) {
    kerna_logger host = given->logger;
    if (!host.write && (host.wants || host.user))
        kn_raise(KERNA_ERROR_VALUE, "the logger has no `write` function");
    context->store.log = (kn_log){switch_option(given->log, "KERNA_LOG", false), host};
}

/* The facts of a path, or else of the nearest folder above it that exists. */
static struct stat nearest_existing(kn_arena *arena, const char *path) {
    struct stat facts = {0};
    char *rest = kn_arena_format(arena, "%s", path);
    while (stat(rest, &facts) != 0 && strlen(rest) > 1) rest = dirname(rest);
    return facts;
}

/* Under sudo, the variables may be another user's, whom a cache that root made would lock out. A folder
 * that all may write, such as /tmp, counts as belonging to the owner of HOME. */
static bool would_lock_out_user(kn_arena *arena, const char *folder, const char *home) {
    if (geteuid() != 0) return false;
    struct stat parent = nearest_existing(arena, folder);
    bool is_shared = parent.st_mode & (S_IWGRP | S_IWOTH);
    return parent.st_uid != 0 || (is_shared && home && nearest_existing(arena, home).st_uid != 0);
}

static const char *default_cache_folder(kn_arena *arena) {
    const char *caches = variable("XDG_CACHE_HOME"), *home = variable("HOME"), *folder = NULL;
    if (caches && caches[0] == '/')
        folder = kn_arena_format(arena, "%s/kerna", caches);
    else if (home && home[0] == '/' && access(home, F_OK) == 0)
        folder = kn_arena_format(arena, "%s/.cache/kerna", home);
    return folder && !would_lock_out_user(arena, folder, home) ? folder : "";
}

static void set_disk(setup *s) {
    const char *folder = s->given->cache_dir ? s->given->cache_dir : secure_getenv("KERNA_CACHE_DIR");
    if (!folder) folder = default_cache_folder(&s->arena);
    kn_disk *disk = &s->context->store.disk;
    disk->limit = size_option(s->given->cache_bytes, "KERNA_CACHE_BYTES", DEFAULT_CACHE_BYTES);
    disk->folder = *folder ? kn_absolute_path(folder) : NULL;
    if (*folder && !disk->folder && errno == ENOMEM) kn_check(kn_fail_memory(strlen(folder)));
}

static void set_executor(kerna_context *context, kerna_executor executor) {
    if (executor.user && !executor.run) kn_raise(KERNA_ERROR_VALUE, "the executor has no `run` function");
    context->executor = executor;
}

static kn_pool *new_pool(const kerna_options *given) {
    kerna_allocator host = given->allocator;
    if (host.allocate && host.free) return kn_pool_over(host);
    if (host.allocate || host.free || host.user)
        kn_raise(KERNA_ERROR_VALUE, "the allocator has no `%s` function",
                 host.allocate ? "free" : "allocate");
    return kn_pool_new(size_option(given->pool_bytes, "KERNA_POOL_BYTES", DEFAULT_POOL_BYTES));
}

static void load_bundles(setup *s, const char *list) {
    char *rest = kn_arena_format(&s->arena, "%s", list);
    for (const char *path; (path = strsep(&rest, ":"));) {
        if (*path) kn_check(kerna_load_bundle(s->context, path));
    }
}

static void configure(void *argument) {
    setup *s = argument;
    kerna_context *context = s->context;
    const kerna_options *given = s->given;
    set_target(context, text_option(given->target, "KERNA_TARGET"));
    set_plan(context, text_option(given->plan, "KERNA_PLAN"));
    context->tuning = kn_default_tuning;
    const char *tuning = variable("KERNA_TUNING");
    if (tuning) kn_read_tuning(&s->arena, tuning, &context->tuning);
    int threads = given->threads ? given->threads : (int)number_in("KERNA_THREADS", 1, KN_MAX_THREADS, 0);
    kn_check(kerna_context_set_threads(context, threads ? threads : kn_default_threads()));
    set_executor(context, given->executor);
    context->follows_openmp = !threads && !context->executor.run;
    set_log(context, given);
    set_jit(context, given);
    context->store.perf = switch_option(given->perf, "KERNA_PERF", false);

    size_t code_bytes = size_option(given->code_bytes, "KERNA_CODE_BYTES", DEFAULT_CODE_BYTES);
    /* With a perf map, a kernel that came and went would take new addresses each time. */
    context->store.cache = kn_cache_new(context->store.perf ? SIZE_MAX : code_bytes);
    context->pool = new_pool(given);
    const char *pins = variable("KERNA_TACTICS");
    context->trials = kn_trials_new(kn_read_pins(&s->arena, pins ? pins : ""));
    if (!context->store.cache || !context->pool || !context->trials)
        kn_check(kn_fail_memory(sizeof *context));

    set_disk(s);
    const char *bundles = text_option(given->bundles, "KERNA_BUNDLES");
    const char *manifest = text_option(given->record, "KERNA_RECORD");
    if (bundles) load_bundles(s, bundles);
    if (manifest && *manifest) kn_check(kn_recorder_new(manifest, &context->recorder));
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

kerna_status kn_configure(kerna_context *context, const kerna_options *options) {
    kerna_options own = {0};
    setup s = {context, &own};
    kerna_status status = options ? copy_options(options, &own) : KERNA_OK;
    if (status == KERNA_OK) status = kn_try(configure, &s);
    kn_arena_free(&s.arena);
    return status;
}
