/* Times a session's call, as a whole and kernel by kernel. */
#pragma once

#include "session.h"

typedef struct timing {
    double median, best; /* seconds a run */
    int64_t runs;
} timing;

/* What one run spends in all the steps of one kernel. */
typedef struct kernel_timing {
    char *name;
    uint64_t key;
    bool is_evaluated;
    uint64_t steps, bytes, operations;
    double median; /* seconds */
} kernel_timing;

typedef struct kernel_timings {
    kernel_timing *items; /* in the order of their first steps */
    size_t count;
} kernel_timings;

/* Each keeps running for about `seconds`. The session is bound. */
timing time_call(const session *session, double seconds);
kernel_timings time_kernels(const session *session, double seconds);
void kernel_timings_free(kernel_timings *timings);
