/* Shares a pattern's rows among tasks, so that each gets about the same work. Like a plan, this never depends
 * on the thread count.
 *
 *   work      counted in entries, with a few more for each row
 *   segment   a run of entries within one row. It is the whole row, unless no sharing of whole rows would
 *             be even. Then long rows are cut, and a later stage joins their segments' results.
 *   runs      a pattern whose rows stand for whatever is being shared: rows or segments
 *   bounds    where each task starts, and then where the last one ends
 *
 * Rows of 2, 90 and 4 entries cannot be shared evenly between two tasks. Cut at 30 entries, they are segments
 * of 2, 30, 30, 30 and 4, whose owners are the rows 0, 1, 1, 1 and 2. */
#include "pattern/pattern.h"
#include "support/integers.h"

enum {
    ROW_WORK = 4, /* what starting a row costs, in entries */
    /* Heavy work for each entry makes tasks smaller, but only until there are this many. */
    ENOUGH_TASKS = 512,
    SHORT_ROW_DIVISOR = 4,
    MOST_IMAGINED_TASKS = 1 << 14, /* for a pattern with no arrays */
    MANY_THREADS = 64,   /* The tasks should load this many threads evenly, and so any power of two below. */
    CUTS_IN_A_SHARE = 16 /* One such thread's work is at least this many segments. */
};

/* Kernels read bounds as pairs of int64. */
typedef struct bound {
    int64_t run, entry;
} bound;

/* With no arrays, the entries are taken to be spread evenly. */
static int64_t start_of(const kn_pattern *runs, int64_t row) {
    if (runs->pointers) return kn_row_start(runs, row);
    return (int64_t)((__int128)runs->entries * row / KN_MAX(runs->rows, 1));
}

static int64_t work_before(const kn_pattern *runs, int64_t row) {
    return start_of(runs, row) + ROW_WORK * row;
}

/* The first row that has at least this much work before it. That is usually near the guess, so the search
 * takes growing steps from there until it has passed it, and then bisects. */
static int64_t first_row_past(const kn_pattern *runs, int64_t guess, int64_t work) {
    int64_t low = guess, high = guess;
    for (int64_t step = 1; low > 0 && work_before(runs, low - 1) >= work; step *= 4) {
        high = low - 1;
        low = KN_MAX(low - step, 0);
    }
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
    return low;
}

/* The row that has closest to this much work before it. */
static int64_t row_at(const kn_pattern *runs, int64_t guess, int64_t work) {
    int64_t row = first_row_past(runs, KN_MIN(guess, runs->rows), work);
    bool previous_is_closer = row > 0 && work - work_before(runs, row - 1) < work_before(runs, row) - work;
    return previous_is_closer ? row - 1 : row;
}

typedef struct sharing {
    const kn_pattern *runs;
    double work_each;
    bound *bounds;
} sharing;

/* A task is guessed to have as many rows as the one before it. */
static void find_bounds(void *job, int thread, int64_t begin, int64_t end) {
    const sharing *s = job;
    for (int64_t task = begin, run = 0, length = 0; task < end; task++) {
        int64_t next = row_at(s->runs, run + length, (int64_t)(s->work_each * (double)task));
        length = task > begin ? next - run : 0;
        run = next;
        s->bounds[task] = (bound){run, start_of(s->runs, run)};
    }
    (void)thread;
}

/* Returns the bounds of `count` tasks, and notes the most segments and entries that any of them has. */
static const bound *share(kn_workshop *shop, const kn_pattern *runs, int64_t count,
                          struct kn_task_facts *facts) {
    enum { WORK_TO_FIND_A_BOUND = 64 };
    bound *bounds = KN_NEW(&shop->arena, bound, count + 1);
    sharing s = {runs, (double)work_before(runs, runs->rows) / (double)count, bounds};
    if (count > 1) kn_workshop_spread(shop, count, WORK_TO_FIND_A_BOUND * count, find_bounds, &s);
    bounds[count] = (bound){runs->rows, start_of(runs, runs->rows)};
    *facts = (struct kn_task_facts){count, 1, 1};
    for (int64_t task = 0; task < count; task++) {
        facts->segments = KN_MAX(facts->segments, bounds[task + 1].run - bounds[task].run);
        facts->entries = KN_MAX(facts->entries, bounds[task + 1].entry - bounds[task].entry);
    }
    return bounds;
}

/* `weight` is the most points of work that one entry takes. The count divides evenly among threads. */
static int64_t task_count(const kn_workshop *shop, const kn_pattern *runs, int64_t weight) {
    int64_t work = work_before(runs, runs->rows), each = shop->thresholds->task_entries;
    /* With short rows, one stage reads the entries and another works on the rows. Memory is busy throughout
     * only if they take turns often. */
    if (runs->entries < shop->thresholds->short_row * runs->rows)
        each = kn_ceiling_divide(each, SHORT_ROW_DIVISOR);
    double wanted = (double)work * (double)KN_MAX(weight, 1) / (double)each;
    int64_t count = (int64_t)KN_MAX(KN_MIN(wanted, (double)KN_MAX(work / each, ENOUGH_TASKS)), 1);
    /* With no arrays nothing runs, and a vast count would only cost time and memory. */
    if (!runs->pointers) count = KN_MIN(count, MOST_IMAGINED_TASKS);
    return count < MANY_THREADS ? kn_power_of_two_below(count) : count / MANY_THREADS * MANY_THREADS;
}

static int64_t work_between(bound start, bound end) {
    return end.entry - start.entry + ROW_WORK * (end.run - start.run);
}

/* Whether threads that each take an equal run of the tasks get about equal work. With few tasks the whole job
 * is small, so a worse balance is not worth cutting rows for. */
static bool is_even(const bound *bounds, int64_t count) {
    int64_t threads = KN_MIN(count, MANY_THREADS), tasks_each = count / threads, most = 0;
    for (int64_t task = 0; task < count; task += tasks_each)
        most = KN_MAX(most, work_between(bounds[task], bounds[task + tasks_each]));
    /* How many times the mean work the busiest thread may have */
    double tolerance = threads == MANY_THREADS ? 1.12 : 2;
    return (double)most * (double)threads <= (double)work_between(bounds[0], bounds[count]) * tolerance;
}

static int64_t longest_row(kn_workshop *shop, const kn_pattern *runs) {
    if (!runs->pointers) return KN_MAX(kn_ceiling_divide(runs->entries, KN_MAX(runs->rows, 1)), 1);
    return runs->longest ? runs->longest : kn_longest_row(shop, runs);
}

/* Cuts rows into segments of at most `limit` entries, and returns those as the rows of a pattern. An empty
 * row keeps one segment. */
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
    /* The stage that joins the segments sees a pattern of the old rows, whose entries are their segments. */
    kn_pattern joined = {pattern->rows, .entries = count, firsts, .is_wide = is_wide};
    tables[KN_TABLE_OWNERS] = owners;
    tables[KN_TABLE_FIRSTS] = firsts;
    tables[KN_TABLE_TASKS + KN_SHARE_CUT_ROWS] =
        share(shop, &joined, task_count(shop, &joined, 1), &facts->tasks[KN_SHARE_CUT_ROWS]);
    facts->longest_cut = facts->longest / limit + 1;
    facts->longest = limit;
    return (kn_pattern){count, .entries = pattern->entries, starts, .is_wide = is_wide};
}

/* A reduction into columns is cut into parts, each with totals of its own. All those totals may take one byte
 * for each entry. But a matrix with at least as many entries as columns gets two parts in any case. */
static int64_t part_count(const kn_pattern *pattern, const kn_recipe *recipe, int64_t tasks) {
    if (!recipe->part_bytes) return 1;
    int64_t fewest = pattern->entries >= pattern->columns ? 2 : 1;
    int64_t count = KN_MAX(pattern->entries / recipe->part_bytes, fewest);
    count = KN_MIN(KN_MIN(count, tasks), MANY_THREADS);
    return kn_power_of_two_below(count);
}

/* The most entries in a segment, if rows are cut. */
static int64_t segment_limit(int64_t work, int64_t task_count) {
    return work / KN_MIN(task_count, MANY_THREADS) / CUTS_IN_A_SHARE + 1;
}

void kn_share_work(kn_workshop *shop, const kn_pattern *pattern, const kn_recipe *recipe, const void **tables,
                   kn_pattern_facts *facts) {
    *facts = (kn_pattern_facts){pattern->entries, pattern->rows, longest_row(shop, pattern),
                                .index_size = (int64_t)kn_index_size(pattern)};
    kn_pattern runs = *pattern;
    int64_t count = task_count(shop, &runs, recipe->weight);
    const bound *bounds = share(shop, &runs, count, &facts->tasks[KN_SHARE_FINELY]);
    int64_t limit = segment_limit(work_before(&runs, runs.rows), count);
    bool can_number_segments = pattern->is_wide || pattern->rows + pattern->entries / limit < INT32_MAX;
    if (facts->longest > limit && can_number_segments && !is_even(bounds, count)) {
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

kn_pattern_facts kn_guess_uneven(kn_pattern_facts even, const kn_recipe *recipe, kn_unevenness unevenness) {
    int64_t task_count = even.tasks[KN_SHARE_FINELY].count, length = KN_MIN(even.entries, recipe->columns);
    if (!task_count || length <= even.longest) return even;
    kn_pattern_facts facts = even;
    facts.longest = unevenness == KN_ROW_OF_TWICE_THE_MEAN ? KN_MIN(2 * even.longest, length) : length;
    if (unevenness == KN_LONG_ROW_CUT_ONCE || unevenness == KN_FULL_ROW_CUT) {
        int64_t limit = segment_limit(even.entries + ROW_WORK * recipe->rows, task_count);
        if (length <= limit || task_count == 1) return even;
        facts.longest = limit;
        facts.longest_cut = unevenness == KN_FULL_ROW_CUT ? length / limit + 1 : 2;
        facts.segments += facts.longest_cut - 1;
        facts.tasks[KN_SHARE_CUT_ROWS] = (struct kn_task_facts){1, recipe->rows, facts.segments};
    }
    /* One task gets the long row, and another gets many short ones. */
    for (struct kn_task_facts *tasks = facts.tasks; tasks < facts.tasks + KN_SHARE_CUT_ROWS; tasks++) {
        tasks->segments = tasks->count == 1 ? facts.segments : KN_MIN(2 * tasks->segments, facts.segments);
        tasks->entries = KN_MIN(tasks->entries + facts.longest, facts.entries);
    }
    return facts;
}
