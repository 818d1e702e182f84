/* A context holds the options, the machine code and the memory that its programs share. */
#pragma once

#include "api/recorder.h"
#include "api/workbench.h"
#include "execute/background.h"
#include "execute/store.h"
#include "execute/trials.h"
#include "runtime/pool.h"

#include <stdatomic.h>

struct kerna_context {
    atomic_size_t references; /* the caller's handle, and each program, builder and bundler */
    kn_target target;
    bool runs_target;           /* this CPU has the target's instructions */
    bool always_evaluates;      /* the plan "general": the evaluator runs every call */
    atomic_int threads;         /* the most that a call uses */
    atomic_bool follows_openmp; /* nobody chose that count, so the host's limit on OpenMP lowers it */
    kerna_executor executor;
    kn_code_store store;
    kn_background *background;     /* NULL if compiles block */
    char *_Atomic why_no_compiler; /* set when that first sends a call to the evaluator */
    kn_recorder *recorder;         /* or NULL */
    kn_pool *pool;
    kn_tuning tuning;
    kn_trials *trials;
    _Atomic uint64_t plans;                /* made so far */
    _Atomic uint64_t unproved;             /* those of them that stand in for one that failed its proof */
    _Atomic uint64_t fallbacks;            /* calls that the evaluator has served */
    atomic_size_t plan_bytes;              /* that all its programs keep */
    kn_workbench *_Atomic spare_workbench; /* or NULL */
};

/* Each retain is undone by kerna_context_free. */
void kn_context_retain(kerna_context *context);
/* options.c: sets up a zeroed context. `options` may be NULL. */
kerna_status kn_configure(kerna_context *context, const kerna_options *options);
