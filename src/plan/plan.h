/* A plan says which kernels serve one call, in what order and with what arguments. It follows from the
 * operands' layouts, whether it is to be flexible, the machine and the tuning: never from addresses, cache
 * sizes or the thread count. */
#pragma once

#include "kernel/binding.h"

#include <stdatomic.h>

enum { KN_MAX_BUFFERS = 512 /* of one kernel */ };

/* A kernel's code, which several steps may share */
typedef struct kn_plan_kernel {
    kn_hash key;
    kn_form form;
    const char *name;
    _Atomic kn_kernel_entry entry;        /* NULL until it is loaded */
    const struct kn_loaded *_Atomic held; /* from the context's cache; set after `entry` */
} kn_plan_kernel;

/* For an `any` or `all` of a whole array, whose tasks each store one bool. Once one of those is `value`, the
 * result is settled, and the other tasks need not look. */
typedef struct kn_shortcut {
    bool exists, value;
    int buffer; /* of the tasks' bools */
} kn_shortcut;

/* A kernel with its arguments */
typedef struct kn_step {
    kn_plan_kernel *kernel;
    const int64_t *parameters;
    const kn_pointer *buffers;
    int buffer_count;
    int64_t first_task, task_count; /* among its wave's */
    int64_t tasks_per_poll;         /* the most to run before looking for an interrupt */
    kn_shortcut shortcut;
} kn_step;

/* Steps that need nothing from each other, and so share a parallel region. */
typedef struct kn_wave {
    const kn_step *steps;
    size_t step_count;
    int64_t task_count;
    int64_t grain; /* the fewest tasks worth handing to a thread */
    double cycles;
    kn_tactic_set tactics; /* that its kernels have */
    bool is_worth_timing;  /* to choose those */
    uint64_t kernels_key;  /* stands for the keys of its kernels */
} kn_wave;

typedef struct kn_plan {
    kn_plan_kernel **kernels; /* each distinct one */
    size_t kernel_count;
    const kn_wave *waves;
    size_t wave_count;
    size_t temporary_bytes;   /* a multiple of 64 */
    size_t scratch_bytes;     /* for each thread; a multiple of its alignment */
    size_t scratch_alignment; /* 64, or a page */
    bool is_parallel;
    bool updates_in_place; /* so it serves only operands that overlap as it was told */
    /* The extents of its stages' axes, and those of them that are so in any of its schedules (kn_schedule).
     * If none is loosened, the exact and the flexible plan are the same, and count as exact. */
    kn_extent_set extents, loosened, unrolled;
    bool is_flexible;
    double cycles; /* a rough estimate, for one thread */
    /* NULL, unless this is the plainest plan in the place of one that failed its proof. Then it says why. */
    const char *flaw;
} kn_plan;

/* Returns a plan that is proved, in time linear in the program. Raises if memory runs out, if a size
 * overflows, or if even the plainest plan fails its proof. */
kn_plan kn_make_plan(const kn_plan_request *request);
