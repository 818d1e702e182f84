#include "runtime/stalls.h"

/* Stalls may take one part in this many of the time that passes. */
enum { FORGIVEN_DIVISOR = 8 };
/* It takes several stalls to pass the limit, however long one of them is. */
enum { MOST_COUNTED_NS = 4 * KN_LEAST_STALL_NS, LIMIT_NS = 10 * KN_LEAST_STALL_NS };
/* So trying the team again costs about 2% of the time. */
enum { SHUNNED_NS = 1000 * KN_LEAST_STALL_NS };

void kn_note_wait(kn_stalls *stalls, uint64_t now, uint64_t wait_ns) {
    if (wait_ns < KN_LEAST_STALL_NS) return;
    uint64_t forgiven = (now - wait_ns - stalls->last_at) / FORGIVEN_DIVISOR;
    stalls->recent_ns = stalls->recent_ns > forgiven ? stalls->recent_ns - forgiven : 0;
    stalls->recent_ns += wait_ns < MOST_COUNTED_NS ? wait_ns : MOST_COUNTED_NS;
    stalls->last_at = now;
    if (stalls->recent_ns > LIMIT_NS) stalls->shunned_until = now + SHUNNED_NS;
}
