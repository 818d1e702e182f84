#pragma once

#include "plan/plan.h"
#include "runtime/cache.h"
#include "runtime/pool.h"

#include <stdatomic.h>

struct kerna_context {
    atomic_size_t references;
    kn_target target;
    bool general, log;
    atomic_int threads;
    const kn_function *functions; /* NULL if this CPU cannot run the target */
    kn_cache *kernels;
    kn_pool *pool;
    _Atomic uint64_t compiles, plans, compile_ns;
};

/* Each retain is undone by kerna_context_free. */
void kn_context_retain(kerna_context *context);
/* Gives each of the plan's kernels its entry, from the cache or by compiling it. */
kerna_status kn_context_compile(kerna_context *context, const kn_plan *plan);
