/* Where a context's machine code comes from: memory, a bundle, the disk cache or the code generator, in that
 * order. Routines that are built in need no code generator. Any number of threads may use one store. */
#pragma once

#include "execute/routines.h"
#include "execute/shelf.h"
#include "plan/plan.h"
#include "runtime/cache.h"
#include "runtime/disk.h"
#include "runtime/logger.h"

typedef struct kn_code_store {
    bool jit, perf;
    kn_log log;
    kn_cache *cache; /* what is in memory */
    kn_shelf bundles;
    unsigned bundle_targets; /* a bit for each target that it would run from a bundle */
    kn_disk disk;
    kn_routine_table routines[KN_TARGET_COUNT]; /* a group that is loaded stays so */
    /* The images of routines that have gone into a bundle, which the next bundle copies. */
    kn_image *_Atomic bundled_routines[KN_TARGET_COUNT][KN_ROUTINE_GROUPS];
    _Atomic uint64_t compiles, disk_hits, bundle_hits, compile_ns;
} kn_code_store;

/* What an image is made from: a kernel's form, or else a group of the evaluator's routines. */
typedef struct kn_image_source {
    kn_hash key;
    kn_target target;
    const kn_form *form;
    int group;
    const char *line; /* for the log of a bundle: the line of its manifest that first needed the image */
} kn_image_source;

/* Every plan has let go of its kernels. */
void kn_code_store_free(kn_code_store *store);

/* Opens the code generator, or says why there is none. */
kerna_status kn_need_compiler(const kn_code_store *store);
/* Compiles an image, whose bytes the caller frees. Routines are the same in every bundle and take long to
 * compile, so it copies the built-in ones. It keeps any others, and they go through the disk cache. No code
 * is ever taken from a loaded bundle. */
kerna_status kn_image_for_bundle(kn_code_store *store, const kn_image_source *source, const char *program,
                                 kn_image *image);

bool kn_bundles_have_kernels(const kn_code_store *store, const kn_plan *plan);
bool kn_bundles_have_routines(const kn_code_store *store, kn_target target);
/* Whether they are built in or bundled, and so need no compile. */
bool kn_has_routines(const kn_code_store *store, kn_target target);

/* One attempt to load what a plan needs. */
typedef struct kn_code_search {
    kn_code_store *store;
    const char *program; /* names the kernels in the disk cache and in a perf map */
    bool may_compile;
    /* Set if it failed because an image is stored nowhere, and was not compiled. If it could have been, the
     * message says why there is no compiler. */
    bool is_missing;
    kn_subject subject; /* of its lines in the log, if there is one call */
    bool is_a_guess;    /* another plan may be taken instead, so a miss is not logged */
} kn_code_search;

static inline kn_subject kn_search_subject(const kn_code_search *search) {
    return search->subject.call ? search->subject : (kn_subject){.call = search->program};
}

/* The plan holds its kernels in memory until kn_release_kernels, even those of an attempt that failed. */
kerna_status kn_load_kernels(kn_code_search *search, const kn_plan *plan);
kerna_status kn_load_kernel(kn_code_search *search, kn_plan_kernel *kernel);
void kn_release_kernels(kn_code_store *store, const kn_plan *plan);
/* Compiles a kernel unless it is in memory, and holds it there until kn_cache_give. Unlike a search that may
 * compile, it keeps no other search for that key waiting. */
kerna_status kn_compile_kernel(kn_code_search *search, const kn_image_source *source, const kn_loaded **held);
/* Loads the routines that the evaluator needs for the plan. */
kerna_status kn_load_routines(kn_code_search *search, const kn_plan *plan, kn_target target);
