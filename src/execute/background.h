/* Compiles kernels on a thread of its own, one at a time and in the order in which they were asked for.
 *
 * A *job* is one kernel to compile. It has its own copy of all that it needs, so whatever asked for it may be
 * freed at any time. Nor does the thread ever touch a plan: a call that waits for kernels asks again at each
 * run. A job that is over is kept for a while, to hold its kernel in memory until a call takes it, or to keep
 * its failure from being tried again. */
#pragma once

#include "execute/store.h"

typedef struct kn_background kn_background;

/* Its thread starts with the first job. Returns NULL when memory runs out. */
kn_background *kn_background_new(kn_code_store *store);
/* Waits for the kernel that is being compiled, and drops the other jobs. Takes NULL. */
void kn_background_free(kn_background *background);

typedef enum kn_progress { KN_PROGRESS_LOADED, KN_PROGRESS_PENDING, KN_PROGRESS_FAILED } kn_progress;

/* Loads those of the plan's kernels that are stored, and sees that there is a job for each of the others.
 * Only if there can be no more jobs, for want of room or of a thread, does it compile them itself. */
kerna_status kn_load_or_queue(kn_background *background, kn_code_search search, const kn_plan *plan,
                              kn_progress *progress);
/* Whether the key's job is known to have failed. If so, this thread's message says why. */
bool kn_job_has_failed(kn_background *background, kn_hash key);

/* As kerna_wait_for_compiles. */
kerna_status kn_background_wait(kn_background *background);

typedef struct kn_job_counts {
    uint64_t pending, failed;
} kn_job_counts;

/* Takes NULL. */
kn_job_counts kn_count_jobs(kn_background *background);
