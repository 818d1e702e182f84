/* A plan says which kernels serve one call, in what order and with what arguments. It follows from the
 * operands' layouts and the target alone: never from addresses, cache sizes or the thread count. */
#pragma once

#include "kernel/form.h"

#include <stdatomic.h>

enum { KN_MAX_BUFFERS = 512 /* of one kernel */, KN_PAGE_BYTES = 4096 };

typedef struct kn_plan_kernel {
    kn_hash key;
    kn_form form;
    const char *name;
    _Atomic kn_kernel_entry entry;        /* NULL until it is loaded */
    const struct kn_loaded *_Atomic held; /* from the context's cache; set after `entry` */
} kn_plan_kernel;

typedef enum kn_home {
    KN_HOME_INPUT,
    KN_HOME_OUTPUT,
    KN_HOME_SCALARS,
    KN_HOME_TABLE,     /* an array that describes a sparse pattern */
    KN_HOME_TEMPORARY, /* memory that lasts for the call */
    KN_HOME_SCRATCH    /* a thread's own memory, which holds one tile */
} kn_home;

typedef struct kn_pointer {
    kn_home home;
    size_t index; /* of an input, output or table; else 0 */
    int64_t offset;
} kn_pointer;

typedef struct kn_step {
    kn_plan_kernel *kernel;
    const int64_t *parameters;
    const kn_pointer *buffers;
    int buffer_count;
    int64_t first_task, task_count; /* among its wave's */
    int64_t tasks_per_poll;         /* the most to run before looking for an interrupt */
} kn_step;

/* Steps that need nothing from each other, and so share a parallel region. */
typedef struct kn_wave {
    const kn_step *steps;
    size_t step_count;
    int64_t task_count;
    int64_t grain; /* the fewest tasks worth handing to a thread */
    double cycles;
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
    double cycles; /* a rough estimate, for one thread */
} kn_plan;

/* How an operand shares memory with those on the other side of the call. An input that starts where one
 * output starts, and meets no other, has that output's index + 1. An output that meets an input has 1. */
typedef size_t kn_alias;
#define KN_ALIAS_TANGLED SIZE_MAX /* an input that overlaps outputs in any other way */

typedef struct kn_plan_request {
    const kn_lowered *lowered;
    const kerna_array *inputs, *outputs; /* with dtypes and strides */
    const char *const *output_names;
    size_t input_count, output_count;
    const kn_alias *aliases; /* the inputs' and then the outputs', or NULL if nothing overlaps */
    kn_target target;
    bool general;
    kn_arena *arena;      /* for working data */
    kn_arena *fleeting;   /* for what one step needs; the planner empties it */
    kn_arena *lasting;    /* for the plan */
    kn_text *description; /* if not NULL, gets the plan as text, in `arena` */
    const char *title;    /* the first word of that text */
} kn_plan_request;

/* Takes time linear in the program. Raises if memory runs out or a size overflows. */
kn_plan kn_make_plan(const kn_plan_request *request);
