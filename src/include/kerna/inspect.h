/* Finds out where a call's time goes, as `kerna bench` does. */
#ifndef KERNA_INSPECT_H
#define KERNA_INSPECT_H

#include <kerna/kerna.h>

#ifdef __cplusplus
extern "C" {
#endif

/* One step of a run: a kernel on its operands. Valid during the visit. Later releases add members at the end.
 */
typedef struct kerna_step {
    const char *kernel; /* its name in the plan, such as "kernel0" */
    uint64_t key;       /* which plans, the log and perf show as 16 hexadecimal digits */
    bool is_evaluated;  /* the evaluator ran in the kernel's place */
    uint64_t nanoseconds;
    /* The elements of operands and temporaries that it reads, and those that it writes. An element counts
     * once each way, except that a gather or scatter counts it each time that it is picked. Scratch is left
     * out. */
    uint64_t bytes;
    /* Each primitive operation of the plan counts once for each value that it gives, and a reduction once for
     * each value that it takes. */
    uint64_t operations;
} kerna_step;

typedef void (*kerna_step_visitor)(void *user, const kerna_step *step);

/* As kerna_call_run with NULL for scratch, but it times each step. Steps that would run side by side run one
 * after another, each on all the threads. After a successful run, `visit` gets the steps in order. */
KERNA_API kerna_status kerna_call_profile(kerna_call *call, const void *const *inputs, void *const *outputs,
                                          kerna_step_visitor visit, void *user);

#ifdef __cplusplus
}
#endif

#endif
