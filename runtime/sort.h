/* Sorts a scatter's values by their keys, so that those which meet follow each other and go to one task.
 *
 * An *item* is an int64 with a value's key above its position. A kernel puts the items in a workspace, other
 * kernels call the passes below on it, and the scatter then reads the sorted items and the table of its
 * tasks. The sort is stable, so the outcome follows from the keys alone. */
#pragma once

#include <stdint.h>

/* In the order in which they run. The first digit deals the items among buckets, which are then sorted apart.
 */
typedef enum kn_sort_pass {
    KN_SORT_COUNT,  /* a task for each chunk of the items */
    KN_SORT_DEAL,   /* the same */
    KN_SORT_FINISH, /* a task for each bucket */
    KN_SORT_CUT,    /* one task, which makes the scatter's table of tasks */
    KN_SORT_WHOLE   /* one task, in the place of all four */
} kn_sort_pass;

enum { KN_SORT_BUCKETS = 256, KN_SORT_CHUNKS = 16, KN_MOST_SORTED_TASKS = 128 };

typedef struct kn_sort_workspace {
    int64_t outcomes[KN_SORT_BUCKETS]; /* where a pass's kernel stores what its calls return */
    /* A first row, which is 0, and a first item for each task, and then where the last one ends */
    int64_t tasks[KN_MOST_SORTED_TASKS + 1][2];
    int64_t counts[KN_SORT_CHUNKS][KN_SORT_BUCKETS];
    /* The items as they are given, then one that has no value's key, and then the sorted ones */
    int64_t items[];
} kn_sort_workspace;

/* What a call is asked to do. It is passed as one int64. */
typedef struct kn_sort_request {
    uint64_t pass : 3, key_bits : 6, task_count : 8, count : 46;
} kn_sort_request;

/* The bits that numbers below `count` need. */
static inline int kn_bits_below(int64_t count) {
    return count > 1 ? 64 - __builtin_clzll((uint64_t)count - 1) : 0;
}

/* Runs the tasks with these numbers. Each has a kn_sort_request. */
void kn_sort_keys(const int64_t *tasks, const int64_t *requests, int64_t count, kn_sort_workspace *workspace);
