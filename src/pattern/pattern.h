/* The work on sparse matrices' index arrays that plain C does before any kernel runs.
 *
 *   pattern     where a matrix stores entries: its pointers and its indices, without the values
 *   row         a line along the compressed axis, so a row of a CSR matrix and a column of a CSC one
 *   entry       a position in the indices and values; row r has those from pointers[r] to pointers[r + 1]
 *   canonical   the columns rise within each row, so that there are no duplicates
 *   wide        the arrays hold int64, and not int32
 *   recipe      how one of a call's patterns comes about: from an input, by picking rows or columns, or
 *               derived from earlier patterns, as their union is
 *   tables      the arrays that kernels get for a pattern
 *   facts       the few numbers about a pattern that a plan may depend on
 *
 * The matrix [[5, 0, 7], [0, 0, 0], [0, 9, 0]] has the pointers {0, 2, 2, 3} and the indices {0, 2, 1}.
 *
 * A call that is only planned may give a pattern with no arrays. Everything here raises on a fault. */
#pragma once

#include "pattern/loops.h"
#include "rewrite/sparse/patterns.h"
#include "runtime/pattern.h"
#include "runtime/pool.h"
#include "runtime/threads.h"
#include "tuning/thresholds.h"

/* workshop.c: memory and threads for one call. Set the first four members, and zero the rest. */

typedef struct kn_workshop {
    kn_pool *pool;
    int threads;
    kerna_executor executor;
    const kn_thresholds *thresholds;
    kn_arena arena;
    KN_LIST(void *) buffers;
} kn_workshop;

/* Rounds a large size up, by at most an eighth. Counts of entries vary from one call or section to the next,
 * and the pool can reuse a buffer only if it is large enough. */
size_t kn_with_headroom(size_t bytes);
/* Uninitialized, and it lasts until the workshop is closed. */
void *kn_workshop_take(kn_workshop *shop, int64_t count, size_t size);
bool kn_workshop_holds(const kn_workshop *shop, const void *buffer);
/* Makes a buffer that it holds last for as long as `owner`, which is another of the pool's. */
void kn_workshop_hand_over(kn_workshop *shop, const void *buffer, void *owner);
/* The same pattern with int64 arrays. Its pointers must be sound. */
kn_pattern kn_widen_pattern(kn_workshop *shop, const kn_pattern *pattern);
/* Runs `count` items in ranges. `work` is a rough count of their cycles in all, which decides whether threads
 * are worth starting and whether to poll for an interrupt. `run` must not raise. */
void kn_workshop_spread(kn_workshop *shop, int64_t count, int64_t work, kn_task_runner run, void *job);
void kn_workshop_close(kn_workshop *shop);

static inline size_t kn_index_size(const kn_pattern *pattern) {
    return pattern->is_wide ? sizeof(int64_t) : sizeof(int32_t);
}

/* check.c: a caller's arrays may hold anything, so they are checked before they are followed. */

/* The input that a pattern belongs to, for messages. */
typedef struct kn_pattern_owner {
    const char *name;
    kerna_format format;
} kn_pattern_owner;

/* Checks that the pointers start at 0, never fall, and end within the indices. `entries` starts as the length
 * of the indices, and becomes the last pointer. It also sets `longest`. */
void kn_check_pointers(kn_workshop *shop, kn_pattern *pattern, kn_pattern_owner owner);
/* The most entries in a row, or -1 if the pointers fall anywhere. */
int64_t kn_longest_row(kn_workshop *shop, const kn_pattern *pattern);
/* Checks the pointers of one row. */
int64_t kn_checked_row_length(const kn_pattern *pattern, int64_t row, kn_pattern_owner owner);
/* Checks the columns of one row, whose pointers are known to be sound. */
void kn_check_row_columns(const kn_pattern *pattern, int64_t row, kn_pattern_owner owner);
/* For a pattern that is known to have a bad column: raises the error for the first. */
void kn_raise_at_bad_column(const kn_pattern *pattern, kn_pattern_owner owner);
void kn_copy_indices(void *to, bool to_wide, const void *from, bool from_wide, int64_t count);
/* Checks that every column is in range, and returns whether the pattern is canonical. */
bool kn_check_columns(kn_workshop *shop, const kn_pattern *pattern, kn_pattern_owner owner);
/* Copies to arrays of either width, and checks the columns on the way. */
void kn_copy_pattern(kn_workshop *shop, const kn_pattern *pattern, kn_pattern_owner owner,
                     const kerna_pattern *to);

/* canonical.c: for work that would go wrong on columns that repeat or are out of order. */

/* A column, and where it stood in a list */
typedef struct kn_placed_column {
    int64_t column, place;
} kn_placed_column;

/* Equal columns go by their places. */
void kn_sort_columns(kn_placed_column *columns, int64_t count);

/* A checked pattern with its columns sorted and duplicates merged */
typedef struct kn_canonical {
    kn_pattern pattern;
    const kn_placed_column *sorted; /* the original entries, in their new order */
    const int64_t *firsts;          /* new entry i merges sorted[firsts[i]] up to sorted[firsts[i + 1]] */
} kn_canonical;

kn_canonical kn_canonicalize(kn_workshop *shop, const kn_pattern *pattern);
/* Returns the values of the canonical pattern, given those of the original. */
void *kn_sum_duplicates(kn_workshop *shop, const kn_canonical *canonical, const void *values,
                        kerna_dtype dtype);
/* Copies values of the canonical pattern to the original's entries. The first of a set of duplicates gets the
 * value, and the others get zero. */
void kn_restore_order(const kn_canonical *canonical, const void *values, size_t size, void *to);

/* select.c: picks rows or columns, as s[rows] and s[:, 2:9] do. */

typedef struct kn_matrix {
    kn_pattern pattern;
    const void *values;
    size_t value_size;
} kn_matrix;

/* `listed` holds the numbers of the rows or columns, all in range. It is NULL if the recipe has a slice. */
kn_matrix kn_pick_lines(kn_workshop *shop, const kn_recipe *recipe, kn_matrix from, const int64_t *listed,
                        kn_pattern_owner owner);
/* The same for a matrix with no arrays. The result has none either, and its entries are an estimate. */
kn_matrix kn_estimate_lines(const kn_recipe *recipe, kn_matrix from);

/* rows.c and columns.c: the two halves of kn_pick_lines. `made` is the result, without its arrays or entries.
 */
kn_matrix kn_pick_rows(kn_workshop *shop, kn_matrix from, kn_slice slice, const int64_t *listed,
                       kn_matrix made, kn_pattern_owner owner);
kn_matrix kn_pick_columns(kn_workshop *shop, kn_matrix from, kn_slice slice, const int64_t *listed,
                          kn_matrix made, kn_pattern_owner owner);
/* select.c, for those two: turns `count` lengths, which stand from `starts[1]` on, into a running sum. */
void kn_sum_lengths(int64_t *starts, int64_t count);
/* Gives a matrix uninitialized arrays for this many entries, and wide indices if it needs them. */
void kn_allocate_matrix(kn_workshop *shop, kn_matrix *matrix, int64_t entries);

/* derive.c */

/* Makes a canonical pattern from canonical ones, and sets the tables of origins that the recipe needs. If the
 * operands have no arrays, neither has the result, and its count of entries is an upper bound. */
kn_pattern kn_derive_pattern(kn_workshop *shop, const kn_recipe *recipe, const kn_pattern *first,
                             const kn_pattern *second, const void **tables);

/* tasks.c */

/* Sets a pattern's tables of segments and tasks, and all of its facts but `is_canonical`. If it has no
 * arrays, its rows are taken to be equally long. */
void kn_share_work(kn_workshop *shop, const kn_pattern *pattern, const kn_recipe *recipe, const void **tables,
                   kn_pattern_facts *facts);

/* The ways in which a pattern's rows may be uneven, as far as they are likely to change its kernels */
typedef enum kn_unevenness {
    KN_ROW_OF_TWICE_THE_MEAN,
    KN_LONG_ROW_WHOLE,
    KN_LONG_ROW_CUT_ONCE,
    KN_FULL_ROW_CUT,
    KN_UNEVENNESS_COUNT
} kn_unevenness;

/* Takes the facts of a pattern with no arrays, and guesses those of one as large that has a long row. They
 * stay the same if it can have no such row. */
kn_pattern_facts kn_guess_uneven(kn_pattern_facts even, const kn_recipe *recipe, kn_unevenness unevenness);
