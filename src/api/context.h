#pragma once

#include "api/recorder.h"
#include "execute/shelf.h"
#include "plan/plan.h"
#include "runtime/cache.h"
#include "runtime/disk.h"
#include "runtime/pool.h"

#include <stdatomic.h>

struct kerna_context {
    atomic_size_t references;
    kn_target target;
    unsigned bundle_targets; /* a bit for each target that it would run from a bundle */
    bool runs_target, general, log, jit, perf;
    atomic_int threads;         /* the most that a call uses */
    atomic_bool follows_openmp; /* nobody chose that count, so the host's limit on OpenMP lowers it */
    kerna_executor executor;
    kn_cache *kernels;
    kn_shelf bundles;
    kn_disk disk;
    kn_recorder *recorder; /* or NULL */
    kn_pool *pool;
    _Atomic uint64_t compiles, disk_hits, bundle_hits, plans, compile_ns;
};

/* Each retain is undone by kerna_context_free. */
void kn_context_retain(kerna_context *context);
/* options.c: sets up a zeroed context. `options` may be NULL. */
kerna_status kn_configure(kerna_context *context, const kerna_options *options);
