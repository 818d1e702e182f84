/* A stage usually runs as soon as its operands are ready. In a hundred lines of
 *
 *     e = exp(x * c); s = s + e / sum(e)
 *
 * that computes every `e` at the start, and holds them all. A frugal plan keeps to the program's order
 * instead. Its stages are cut into phases, and none runs before the phases ahead of its own. */
#include "fuse/stage.h"

/* Of the temporary that a stage is the first to write. The other parts of a join add nothing. */
static int64_t new_bytes(const kn_stage *stage, const kn_buffer **latest) {
    const kn_buffer *target = stage->accesses.items[stage->results.items[0].access].buffer;
    bool is_new = target->home == KN_HOME_TEMPORARY && target != *latest;
    *latest = target;
    return is_new ? target->bytes : 0;
}

void kn_find_phases(kn_planner *p) {
    size_t phase = 0;
    int64_t largest = 0, others = 0; /* the bytes of the phase's temporaries */
    const kn_buffer *latest = NULL;
    KN_EACH(stage, p->stages) {
        int64_t bytes = new_bytes(*stage, &latest), smaller = KN_MIN(bytes, largest);
        if (smaller > KN_PHASE_BYTES - others) {
            phase++;
            largest = bytes;
            others = 0;
        } else {
            largest = KN_MAX(bytes, largest);
            others += smaller;
        }
        (*stage)->phase = phase;
    }
}
