/* Which extents a program's latest shapes have had. One is *steady* if at least a third of them have had it.
 * Extents are known by value and not by operand, since a plan's axes may be joined, sliced or reshaped. */
#pragma once

#include "runtime/fork.h"
#include "schedule/extent_set.h"

#include <stddef.h>

enum { KN_REMEMBERED_SHAPES = 15 };

typedef struct kn_history {
    kn_lock lock;
    kn_extent_set shapes[KN_REMEMBERED_SHAPES]; /* a ring */
    size_t count;                               /* of all that have been added */
} kn_history;

void kn_history_add(kn_history *history, const kn_extent_set *extents);
/* Returns how many shapes it goes by. With none, `steady` is left as it is. */
size_t kn_steady_extents(kn_history *history, kn_extent_set *steady);
