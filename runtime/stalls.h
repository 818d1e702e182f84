/* Tells when an OpenMP team loses too much time to waiting.
 *
 * A region ends only when every thread has passed through it, and GNU's threads spin meanwhile without
 * yielding. When another pool's threads or another process hold a core, two of the team may share one, and
 * then each region lasts a whole slice of the scheduler. A call of 30 microseconds takes 8 milliseconds. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A wait this long is no mere wake-up. */
enum { KN_LEAST_STALL_NS = 1000 * 1000 };

/* Starts as zeros. The times are those of kn_nanoseconds. */
typedef struct kn_stalls {
    uint64_t recent_ns; /* the time lost, less what has been forgiven */
    uint64_t last_at;
    uint64_t shunned_until;
} kn_stalls;

/* Takes the end of a region, and the part of its time that no thread's work accounts for. */
void kn_note_wait(kn_stalls *stalls, uint64_t now, uint64_t wait_ns);

/* Whether the team should be left alone for now. */
static inline bool kn_is_shunned(const kn_stalls *stalls, uint64_t now) {
    return now < stalls->shunned_until;
}
