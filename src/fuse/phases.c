/* A stage usually runs as soon as its operands are ready. In a hundred lines of
 *
 *     e = exp(x * c); s = s + e / sum(e)
 *
 * that computes every `e` at the start, and holds them all. A frugal plan keeps to the program's order
 * instead. Its stages are cut into *phases*, each of which makes one large temporary or a few small ones, and
 * no stage runs before the phases ahead of its own. */
#include "fuse/fusion.h"

void kn_find_phases(kn_fusion *fusion) {
    uint32_t phase = 0;
    int64_t largest = 0, others = 0; /* the bytes of the phase's temporaries */
    const kn_buffer *previous = NULL;
    KN_EACH(item, fusion->stages) {
        kn_stage *stage = *item;
        /* The parts of a join follow each other, and only the first makes a new temporary. */
        const kn_buffer *target = stage->accesses.items[stage->results.items[0].access].buffer;
        int64_t bytes = target->home == KN_HOME_TEMPORARY && target != previous ? target->bytes : 0;
        previous = target;
        others += KN_MIN(bytes, largest);
        largest = KN_MAX(bytes, largest);
        if (others > fusion->thresholds->phase_bytes) {
            phase++;
            largest = bytes;
            others = 0;
        }
        stage->phase = phase;
        stage->rules |= kn_rule_bit(KN_RULE_FRUGAL_ORDER);
    }
}
