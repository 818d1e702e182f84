/* Work on patterns that the host does before kernels run. Everything here raises on a fault. */
#pragma once

#include "rewrite/lowering.h"
#include "runtime/pattern.h"
#include "runtime/pool.h"
#include "runtime/threads.h"

/* workshop.c: memory and threads for one call. It starts zeroed but for the first three. */

typedef struct kn_workshop {
    kn_pool *pool;
    int threads;
    kerna_executor executor;
    kn_arena arena;
    KN_LIST(void *) buffers;
} kn_workshop;

/* Rounds a large size up, by at most an eighth. Counts of entries vary from one call or section to the next,
 * and the pool can reuse a buffer only if it is large enough. */
size_t kn_with_headroom(size_t bytes);
/* Uninitialized, and it lasts until the workshop is closed. */
void *kn_workshop_take(kn_workshop *shop, int64_t count, size_t size);
/* Runs `count` items in ranges, on the threads if they hold enough `work` in all. `run` must not raise. */
void kn_workshop_spread(kn_workshop *shop, int64_t count, int64_t work, kn_task_runner run, void *job);
void kn_workshop_close(kn_workshop *shop);

static inline size_t kn_index_size(const kn_pattern *pattern) {
    return pattern->is_wide ? sizeof(int64_t) : sizeof(int32_t);
}

/* check.c */

/* For messages */
typedef struct kn_pattern_owner {
    const char *name;
    kerna_format format;
} kn_pattern_owner;

/* `entries` starts as the length of the indices, and becomes the last pointer. */
void kn_check_pointers(kn_pattern *pattern, kn_pattern_owner owner);
/* These two check one row; the second once its pointers are known to be sound. */
int64_t kn_checked_row_length(const kn_pattern *pattern, int64_t row, kn_pattern_owner owner);
void kn_check_row_columns(const kn_pattern *pattern, int64_t row, kn_pattern_owner owner);
/* For a run of entries. This does not raise. */
bool kn_columns_are_in_range(const kn_pattern *pattern, int64_t begin, int64_t end);
void kn_copy_indices(void *to, bool to_wide, const void *from, bool from_wide, int64_t count);
/* Returns whether the columns rise within each row. */
bool kn_check_columns(kn_workshop *shop, const kn_pattern *pattern, kn_pattern_owner owner);
/* Copies to arrays of either width, and checks the columns on the way. */
void kn_copy_pattern(kn_workshop *shop, const kn_pattern *pattern, kn_pattern_owner owner,
                     const kerna_pattern *to);

/* canonical.c */

/* A checked pattern with its columns sorted and duplicates merged */
typedef struct kn_canonical {
    kn_pattern pattern;
    const struct kn_sorted_entry *sorted; /* the original entries, in their new order */
    const int64_t *firsts;                /* for each new entry, and the end: its first among those */
} kn_canonical;

kn_canonical kn_canonicalize(kn_workshop *shop, const kn_pattern *pattern);
void *kn_sum_duplicates(kn_workshop *shop, const kn_canonical *canonical, const void *values,
                        kerna_dtype dtype);
/* The way back: the first of duplicates gets the value, and the others zero. */
void kn_restore_order(const kn_canonical *canonical, const void *values, size_t size, void *to);

/* select.c */

typedef struct kn_matrix {
    kn_pattern pattern;
    const void *values;
    size_t value_size;
} kn_matrix;

/* `listed` is in range, or NULL if the recipe has a slice. */
kn_matrix kn_pick_lines(kn_workshop *shop, const kn_recipe *recipe, kn_matrix from, const int64_t *listed,
                        kn_pattern_owner owner);
/* The same with no arrays, and an estimate of the entries. */
kn_matrix kn_estimate_lines(const kn_recipe *recipe, kn_matrix from);

/* derive.c: from canonical patterns to a canonical one, with its tables of origins. With no arrays, it only
 * bounds the entries. */

kn_pattern kn_derive_pattern(kn_workshop *shop, const kn_recipe *recipe, const kn_pattern *first,
                             const kn_pattern *second, const void **tables);

/* tasks.c: fills in a pattern's tables of segments and tasks, and its facts but `is_canonical`. With no
 * arrays, the rows count as even. */

void kn_share_work(kn_workshop *shop, const kn_pattern *pattern, const kn_recipe *recipe, const void **tables,
                   kn_pattern_facts *facts);
