/* Shares a pattern's rows among tasks, by their entries. Like a plan, this never depends on the thread count.
 */
#include "pattern/pattern.h"

enum {
    ROW_WORK = 4,     /* in entries */
    TASK_WORK = 8192, /* so that what a task's stages hand on stays in the cache */
    ENOUGH_TASKS = 512,
    MOST_IMAGINED_TASKS = 1 << 14,
    MANY_THREADS = 64, /* that the tasks should load evenly */
    CUTS_IN_A_SHARE = 16
};

static int64_t start_of(const kn_pattern *runs, int64_t row) {
    if (runs->pointers) return kn_row_start(runs, row);
    return (int64_t)((__int128)runs->entries * row / KN_MAX(runs->rows, 1));
}

static int64_t work_before(const kn_pattern *runs, int64_t row) {
    return start_of(runs, row) + ROW_WORK * row;
}

/* The row from `first` on that has closest to this much work before it. It gallops, since that is usually
 * near. */
static int64_t row_at(const kn_pattern *runs, int64_t first, int64_t work) {
    int64_t low = first, high = first;
    for (int64_t step = 1; high < runs->rows && work_before(runs, high) < work; step *= 4) {
        low = high + 1;
        high = KN_MIN(high + step, runs->rows);
    }
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        if (work_before(runs, middle) < work)
            low = middle + 1;
        else
            high = middle;
    }
    return low - (low > first && work - work_before(runs, low - 1) < work_before(runs, low) - work);
}

/* Returns each task's first row and first entry, and then the ends. */
static const int64_t *share(kn_workshop *shop, const kn_pattern *runs, int64_t count,
                            struct kn_task_facts *facts) {
    int64_t *bounds = KN_NEW(&shop->arena, int64_t, 2 * (count + 1)), *last = bounds;
    double each = (double)work_before(runs, runs->rows) / (double)count;
    *facts = (struct kn_task_facts){count, 1, 1};
    for (int64_t task = 1; task <= count; task++, last += 2) {
        last[2] = task == count ? runs->rows : row_at(runs, last[0], (int64_t)(each * (double)task));
        last[3] = start_of(runs, last[2]);
        facts->segments = KN_MAX(facts->segments, last[2] - last[0]);
        facts->entries = KN_MAX(facts->entries, last[3] - last[1]);
    }
    return bounds;
}

static int64_t power_of_two_below(int64_t count) {
    return INT64_C(1) << (63 - __builtin_clzll((uint64_t)count));
}

static int64_t task_count(const kn_pattern *runs, int64_t weight) {
    int64_t work = work_before(runs, runs->rows);
    double wanted = (double)work * (double)KN_MAX(weight, 1) / TASK_WORK;
    int64_t count = (int64_t)KN_MAX(KN_MIN(wanted, (double)KN_MAX(work / TASK_WORK, ENOUGH_TASKS)), 1);
    /* With no arrays nothing runs, and a vast count would only cost time and memory. */
    if (!runs->pointers) count = KN_MIN(count, MOST_IMAGINED_TASKS);
    return count < MANY_THREADS ? power_of_two_below(count) : count / MANY_THREADS * MANY_THREADS;
}

/* Whether threads that each take an equal run of the tasks get about equal work. Little work matters less. */
static bool is_even(const int64_t *bounds, int64_t count) {
    int64_t shares = KN_MIN(count, MANY_THREADS), step = 2 * (count / shares), most = 0;
    for (const int64_t *at = bounds; at < bounds + 2 * count; at += step)
        most = KN_MAX(most, at[step + 1] - at[1] + ROW_WORK * (at[step] - at[0]));
    int64_t work = bounds[2 * count + 1] + ROW_WORK * bounds[2 * count];
    return (double)most * (double)shares <= (double)work * (shares == MANY_THREADS ? 1.12 : 2);
}

static int64_t longest_row(const kn_pattern *runs) {
    if (!runs->pointers) return runs->entries / KN_MAX(runs->rows, 1) + 1;
    int64_t wide = 0;
    int32_t narrow = 0;
    const kn_narrow_index *pointers = runs->pointers;
    if (runs->is_wide) {
        for (int64_t row = 0; row < runs->rows; row++)
            wide = KN_MAX(wide, kn_row_start(runs, row + 1) - kn_row_start(runs, row));
        return wide;
    }
#pragma omp simd reduction(max : narrow)
    for (int64_t row = 0; row < runs->rows; row++) narrow = KN_MAX(narrow, pointers[row + 1] - pointers[row]);
    return narrow;
}

/* Returns the segments as the rows of a pattern. */
static kn_pattern cut_rows(kn_workshop *shop, const kn_pattern *pattern, int64_t limit, const void **tables,
                           kn_pattern_facts *facts) {
    int64_t most = pattern->rows + pattern->entries / limit, count = 0;
    bool is_wide = pattern->is_wide;
    void *starts = kn_workshop_take(shop, most + 1, kn_index_size(pattern));
    void *owners = kn_workshop_take(shop, most, kn_index_size(pattern));
    void *firsts = kn_workshop_take(shop, pattern->rows + 1, kn_index_size(pattern));
    for (int64_t row = 0; row < pattern->rows; row++) {
        kn_set_index(firsts, is_wide, row, count);
        int64_t at = start_of(pattern, row);
        do {
            kn_set_index(owners, is_wide, count, row);
            kn_set_index(starts, is_wide, count++, at);
        } while ((at += limit) < start_of(pattern, row + 1));
    }
    kn_set_index(firsts, is_wide, pattern->rows, count);
    kn_set_index(starts, is_wide, count, pattern->entries);
    kn_pattern upper = {pattern->rows, .entries = count, firsts, .is_wide = is_wide};
    tables[KN_TABLE_OWNERS] = owners;
    tables[KN_TABLE_FIRSTS] = firsts;
    tables[KN_TABLE_TASKS + KN_SHARE_CUT_ROWS] =
        share(shop, &upper, task_count(&upper, 1), &facts->tasks[KN_SHARE_CUT_ROWS]);
    facts->longest_cut = facts->longest / limit + 1;
    facts->longest = limit;
    return (kn_pattern){count, .entries = pattern->entries, starts, .is_wide = is_wide};
}

/* The parts' totals may take a byte for each entry, or else twice what one part needs. */
static int64_t part_count(const kn_pattern *pattern, const kn_recipe *recipe, int64_t tasks) {
    int64_t affordable = recipe->part_bytes ? pattern->entries / recipe->part_bytes : 1;
    int64_t count = KN_MAX(affordable, recipe->part_bytes && pattern->entries >= pattern->columns ? 2 : 1);
    count = KN_MIN(KN_MIN(count, tasks), MANY_THREADS);
    return power_of_two_below(count);
}

void kn_share_work(kn_workshop *shop, const kn_pattern *pattern, const kn_recipe *recipe, const void **tables,
                   kn_pattern_facts *facts) {
    *facts = (kn_pattern_facts){pattern->entries, pattern->rows, longest_row(pattern),
                                .index_size = (int64_t)kn_index_size(pattern)};
    kn_pattern runs = *pattern;
    int64_t count = task_count(&runs, recipe->weight);
    const int64_t *bounds = share(shop, &runs, count, &facts->tasks[KN_SHARE_FINELY]);
    int64_t limit = work_before(&runs, runs.rows) / KN_MIN(count, MANY_THREADS) / CUTS_IN_A_SHARE + 1;
    bool can_cut =
        facts->longest > limit && (pattern->is_wide || pattern->rows + pattern->entries / limit < INT32_MAX);
    if (can_cut && !is_even(bounds, count)) {
        runs = cut_rows(shop, pattern, limit, tables, facts);
        facts->segments = runs.rows;
        bounds = share(shop, &runs, count, &facts->tasks[KN_SHARE_FINELY]);
    }
    tables[KN_TABLE_STARTS] = runs.pointers;
    tables[KN_TABLE_TASKS + KN_SHARE_FINELY] = bounds;
    tables[KN_TABLE_TASKS + KN_SHARE_IN_PARTS] =
        share(shop, &runs, part_count(pattern, recipe, count), &facts->tasks[KN_SHARE_IN_PARTS]);
    tables[KN_TABLE_TASKS + KN_SHARE_NOTHING] = share(shop, &runs, 1, &facts->tasks[KN_SHARE_NOTHING]);
}
