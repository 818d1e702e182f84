#include "execute/store.h"

#include "execute/built_in.h"
#include "execute/evaluator.h"
#include "runtime/compiler.h"
#include "runtime/cpu.h"
#include "runtime/interrupt.h"
#include "runtime/perf.h"
#include "support/clock.h"
#include "support/stack.h"

#include <stdlib.h>

#define LOG(search, level, ...)                                                                              \
    kn_log_line(&(search)->store->log, level, kn_search_subject(search), __VA_ARGS__)

static void free_image(kn_image *image) {
    if (image) free(image->bytes);
    free(image);
}

void kn_code_store_free(kn_code_store *store) {
    for (kn_target target = 0; target < KN_TARGET_COUNT; target++) {
        for (int group = 0; group < KN_ROUTINE_GROUPS; group++) {
            const kn_loaded *held = store->routines[target].groups[group];
            if (held) kn_cache_give(store->cache, held);
            free_image(store->bundled_routines[target][group]);
        }
    }
    kn_cache_free(store->cache);
    kn_shelf_free(&store->bundles);
    free(store->disk.folder);
}

kerna_status kn_need_compiler(const kn_code_store *store) {
    return store->jit ? kn_open_compiler() : kn_fail(KERNA_ERROR_COMPILE, "the JIT is off");
}

typedef struct expansion {
    const kn_image_source *source;
    kn_arena arena;
    const kn_code *codes;
    size_t count;
} expansion;

static void expand(void *argument) {
    expansion *e = argument;
    if (e->source->form) {
        kn_code code = kn_form_expand(&e->arena, e->source->form, "kernel");
        e->codes = KN_COPY(&e->arena, &code, 1);
    } else {
        e->codes = kn_routine_group_codes(&e->arena, e->source->target, e->source->group, &e->count);
    }
}

static kerna_status generate(const kn_code_search *search, const kn_image_source *source, kn_image *image) {
    kn_code_store *store = search->store;
    expansion e = {source};
    uint64_t start = kn_nanoseconds();
    kerna_status status = kn_try_on_large_stack(expand, &e);
    if (status == KERNA_OK)
        status = source->form ? kn_compile(e.codes, source->target, image)
                              : kn_compile_group(e.codes, e.count, source->target, image);
    kn_arena_free(&e.arena);
    if (status != KERNA_OK) return status;
    uint64_t spent = kn_nanoseconds() - start;
    atomic_fetch_add(&store->compiles, 1);
    atomic_fetch_add(&store->compile_ns, spent);
    LOG(search, KERNA_LOG_INFO, "compile: kernel " KN_KEY " for %s; %zu bytes in %" PRIu64 ".%" PRIu64 " ms",
        source->key.low, kn_target_name(source->target), image->size, spent / 1000000, spent / 100000 % 10);
    return KERNA_OK;
}

bool kn_bundles_have_kernels(const kn_code_store *store, const kn_plan *plan) {
    kn_bundle_row row;
    for (size_t i = 0; i < plan->kernel_count; i++) {
        if (!kn_shelf_find(&store->bundles, plan->kernels[i]->key, &row)) return false;
    }
    return true;
}

bool kn_bundles_have_routines(const kn_code_store *store, kn_target target) {
    kn_bundle_row row;
    for (int group = 0; group < KN_ROUTINE_GROUPS; group++) {
        if (!kn_shelf_find(&store->bundles, kn_routine_group_key(target, group), &row)) return false;
    }
    return true;
}

bool kn_has_routines(const kn_code_store *store, kn_target target) {
    return kn_built_in_routines[target][0].size || kn_bundles_have_routines(store, target);
}

static kerna_status copy_image(const kn_image *original, kn_image *copy) {
    *copy = (kn_image){malloc(original->size), original->size, original->entry};
    if (!copy->bytes) return kn_fail_memory(copy->size);
    memcpy(copy->bytes, original->bytes, copy->size);
    return KERNA_OK;
}

static kerna_status copy_from_bundle(const kn_code_search *search, kn_bundle_row row, kn_image *image) {
    kerna_status status = copy_image(&row.image, image);
    if (status != KERNA_OK) return status;
    atomic_fetch_add(&search->store->bundle_hits, 1);
    LOG(search, KERNA_LOG_DEBUG, "bundle: kernel " KN_KEY " for %s", row.key.low, row.target);
    return KERNA_OK;
}

/* The search for one image. */
typedef struct errand {
    kn_code_search *search;
    kn_image_source source;
} errand;

/* NULL unless the source is a group of routines that the library holds. */
static const kn_image *built_in_image(const kn_image_source *source) {
    const kn_image *image = &kn_built_in_routines[source->target][source->group];
    return !source->form && image->size ? image : NULL;
}

static kerna_status make_image(const errand *e, kn_image *image) {
    const kn_image *built_in = built_in_image(&e->source);
    if (built_in) return copy_image(built_in, image);
    e->search->is_missing = !e->search->may_compile || kn_need_compiler(e->search->store) != KERNA_OK;
    return e->search->is_missing ? KERNA_ERROR_COMPILE : generate(e->search, &e->source, image);
}

static kerna_status compile_and_keep(const errand *e, kn_image *image) {
    kn_code_store *store = e->search->store;
    kerna_status status = make_image(e, image);
    if (status != KERNA_OK || !store->disk.folder) return status;
    kn_bundle_row row = {e->source.key, kn_target_name(e->source.target), e->search->program, *image};
    if (!kn_disk_write(&store->disk, row))
        LOG(e->search, KERNA_LOG_INFO, "disk: kernel " KN_KEY " cannot be kept in %s", row.key.low,
            store->disk.folder);
    return KERNA_OK;
}

static kerna_status read_or_compile(const errand *e, kn_image *image) {
    kn_code_store *store = e->search->store;
    kn_hash key = e->source.key;
    const char *reason = kn_disk_read(&store->disk, key, image);
    if (reason == kn_disk_lacks_memory) return kn_fail(KERNA_ERROR_MEMORY, "the disk cache %s", reason);
    if (!reason) {
        atomic_fetch_add(&store->disk_hits, 1);
        LOG(e->search, KERNA_LOG_DEBUG, "disk: kernel " KN_KEY " for %s", key.low,
            kn_target_name(e->source.target));
        return KERNA_OK;
    }
    bool are_unfit =
        kn_shelf_count(&store->bundles) && !(kn_shelf_targets(&store->bundles) & store->bundle_targets);
    if (!e->search->is_a_guess)
        LOG(e->search, KERNA_LOG_DEBUG, "miss: kernel " KN_KEY " is in no bundle%s, and the disk cache %s",
            key.low, are_unfit ? " (none has code for this build and CPU)" : "", reason);
    return compile_and_keep(e, image);
}

/* For an image that is not in memory. */
static kerna_status fetch_image(void *argument, kn_image *image) {
    const errand *e = argument;
    kn_bundle_row row;
    if (kn_shelf_find(&e->search->store->bundles, e->source.key, &row))
        return copy_from_bundle(e->search, row, image);
    /* Programs count on the general plan to fill the disk cache and to hit it, as other plans do. So only a
     * call that must not wait goes straight to the built-in routines. */
    const kn_image *built_in = e->search->may_compile ? NULL : built_in_image(&e->source);
    return built_in ? copy_image(built_in, image) : read_or_compile(e, image);
}

/* Threads that race here get equal images, and the first one stays. */
static kerna_status keep_routines(const errand *e, kn_image *_Atomic *holder) {
    kn_image *image = calloc(1, sizeof *image), *none = NULL;
    if (!image) return kn_fail_memory(sizeof *image);
    kerna_status status = read_or_compile(e, image);
    if (status != KERNA_OK || !atomic_compare_exchange_strong(holder, &none, image)) free_image(image);
    return status;
}

kerna_status kn_image_for_bundle(kn_code_store *store, const kn_image_source *source, const char *program,
                                 kn_image *image) {
    kn_code_search search = {store, program, .may_compile = true};
    if (source->line && strnlen(source->line, KN_LONGEST_SUBJECT) < KN_LONGEST_SUBJECT)
        search.subject.call = source->line;
    if (source->form) return generate(&search, source, image);
    const kn_image *built_in = built_in_image(source);
    if (built_in) return copy_image(built_in, image);
    kn_image *_Atomic *kept = &store->bundled_routines[source->target][source->group];
    kerna_status status = *kept ? KERNA_OK : keep_routines(&(errand){&search, *source}, kept);
    return status == KERNA_OK ? copy_image(*kept, image) : status;
}

static kerna_status take_image(errand *e, const kn_loaded **loaded) {
    kn_code_store *store = e->search->store;
    kerna_status status = e->search->may_compile ? kn_check_interrupt() : KERNA_OK;
    if (status == KERNA_OK) status = kn_cache_take(store->cache, e->source.key, fetch_image, e, loaded);
    if (status == KERNA_OK && store->perf)
        kn_perf_name((kn_loaded *)*loaded, e->source.key, e->search->program);
    return status;
}

/* Threads that race here have taken the same image, and one hold is enough. */
static void hold_once(kn_code_store *store, const kn_loaded *_Atomic *holder, const kn_loaded *loaded) {
    const kn_loaded *none = NULL;
    if (!atomic_compare_exchange_strong(holder, &none, loaded)) kn_cache_give(store->cache, loaded);
}

kerna_status kn_load_kernel(kn_code_search *search, kn_plan_kernel *kernel) {
    if (kernel->held) return KERNA_OK;
    errand e = {search, {kernel->key, kernel->form.target, &kernel->form}};
    const kn_loaded *loaded = NULL;
    kerna_status status = take_image(&e, &loaded);
    if (status != KERNA_OK) return status;
    kernel->entry = loaded->entry;
    hold_once(search->store, &kernel->held, loaded);
    return KERNA_OK;
}

kerna_status kn_load_kernels(kn_code_search *search, const kn_plan *plan) {
    kerna_status status = KERNA_OK;
    for (size_t i = 0; i < plan->kernel_count && status == KERNA_OK; i++)
        status = kn_load_kernel(search, plan->kernels[i]);
    return status;
}

/* An image maker that gives up the image at `argument`, and fails if that is empty. */
static kerna_status hand_over(void *argument, kn_image *image) {
    kn_image *ready = argument;
    *image = *ready;
    *ready = (kn_image){0};
    return image->bytes ? KERNA_OK : KERNA_ERROR_COMPILE;
}

kerna_status kn_compile_kernel(kn_code_search *search, const kn_image_source *source,
                               const kn_loaded **held) {
    kn_cache *cache = search->store->cache;
    kn_image image = {0};
    if (kn_cache_take(cache, source->key, hand_over, &image, held) == KERNA_OK) return KERNA_OK;
    search->may_compile = true;
    kerna_status status = compile_and_keep(&(errand){search, *source}, &image);
    if (status == KERNA_OK) status = kn_cache_take(cache, source->key, hand_over, &image, held);
    free(image.bytes);
    return status;
}

void kn_release_kernels(kn_code_store *store, const kn_plan *plan) {
    for (size_t i = 0; i < plan->kernel_count; i++) {
        const kn_loaded *held = plan->kernels[i]->held;
        if (held) kn_cache_give(store->cache, held);
    }
}

static void mark_group(void *is_needed, kn_routine routine) {
    ((bool *)is_needed)[kn_routine_group(routine)] = true;
}

kerna_status kn_load_routines(kn_code_search *search, const kn_plan *plan, kn_target target) {
    bool is_needed[KN_ROUTINE_GROUPS] = {0};
    for (size_t i = 0; i < plan->kernel_count; i++)
        kn_visit_routines(&plan->kernels[i]->form, mark_group, is_needed);
    kn_routine_table *table = &search->store->routines[target];
    for (int group = 0; group < KN_ROUTINE_GROUPS; group++) {
        if (!is_needed[group] || table->groups[group]) continue;
        errand e = {search, {kn_routine_group_key(target, group), target, .group = group}};
        const kn_loaded *loaded = NULL;
        kerna_status status = take_image(&e, &loaded);
        if (status != KERNA_OK) return status;
        hold_once(search->store, &table->groups[group], loaded);
    }
    return KERNA_OK;
}
