#include "api/history.h"

#include "support/arena.h"

enum { SHARE = 3 };

void kn_history_add(kn_history *history, const kn_extent_set *extents) {
    kn_lock_acquire(&history->lock);
    history->shapes[history->count++ % KN_REMEMBERED_SHAPES] = *extents;
    kn_lock_release(&history->lock);
}

size_t kn_steady_extents(kn_history *history, kn_extent_set *steady) {
    /* seen[n] has the extents that more than n shapes have had. */
    kn_extent_set seen[KN_REMEMBERED_SHAPES / SHARE] = {0};
    kn_lock_acquire(&history->lock);
    size_t count = KN_MIN(history->count, (size_t)KN_REMEMBERED_SHAPES);
    for (const kn_extent_set *shape = history->shapes; shape < history->shapes + count; shape++) {
        for (int word = 0; word < KN_EXTENT_WORDS; word++) {
            for (size_t n = KN_COUNT(seen) - 1; n > 0; n--)
                seen[n].words[word] |= seen[n - 1].words[word] & shape->words[word];
            seen[0].words[word] |= shape->words[word];
        }
    }
    kn_lock_release(&history->lock);
    if (count) *steady = seen[(count - 1) / SHARE];
    return count;
}
