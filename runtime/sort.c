#include "runtime/sort.h"

#include <string.h>

enum { DIGIT_BITS = 8 };
_Static_assert(KN_SORT_BUCKETS == 1 << DIGIT_BITS, "a digit picks a bucket");
_Static_assert(sizeof(kn_sort_request) == sizeof(int64_t), "a request is passed as one number");

typedef struct sorter {
    kn_sort_workspace *workspace;
    int64_t *given, *sorted;
    int64_t count, chunk_count, task_count;
    int key_shift, first_digit_shift;
} sorter;

static int digit_of(int64_t item, int shift) {
    return (int)(item >> shift) & (KN_SORT_BUCKETS - 1);
}

static void count_digits(const int64_t *items, int64_t count, int shift, int64_t *counts) {
    memset(counts, 0, KN_SORT_BUCKETS * sizeof *counts);
    for (int64_t i = 0; i < count; i++) counts[digit_of(items[i], shift)]++;
}

static void deal_items(const int64_t *items, int64_t count, int shift, int64_t *places, int64_t *to) {
    for (int64_t i = 0; i < count; i++) to[places[digit_of(items[i], shift)]++] = items[i];
}

static int64_t chunk_start(const sorter *s, int64_t chunk) {
    return s->count * chunk / s->chunk_count;
}

static void count_chunk(const sorter *s, int64_t chunk) {
    int64_t first = chunk_start(s, chunk);
    count_digits(s->given + first, chunk_start(s, chunk + 1) - first, s->first_digit_shift,
                 s->workspace->counts[chunk]);
}

/* Where a chunk's first item goes in each bucket. For the first chunk, those are the buckets' starts. */
static void find_places(const sorter *s, int64_t own_chunk, int64_t *places) {
    int64_t place = 0;
    for (int bucket = 0; bucket < KN_SORT_BUCKETS; bucket++) {
        for (int64_t chunk = 0; chunk < s->chunk_count; chunk++) {
            if (chunk == own_chunk) places[bucket] = place;
            place += s->workspace->counts[chunk][bucket];
        }
    }
}

static void deal_chunk(const sorter *s, int64_t chunk) {
    int64_t places[KN_SORT_BUCKETS] = {0}, first = chunk_start(s, chunk);
    find_places(s, chunk, places);
    deal_items(s->given + first, chunk_start(s, chunk + 1) - first, s->first_digit_shift, places, s->sorted);
}

static void sort_by_insertion(int64_t *items, int64_t count) {
    for (int64_t i = 1; i < count; i++) {
        int64_t item = items[i], place = i;
        for (; place > 0 && items[place - 1] > item; place--) items[place] = items[place - 1];
        items[place] = item;
    }
}

/* Sorts by the other digits, the lowest first. The given items are spent by now, and lend their room. */
static void sort_bucket(const sorter *s, int64_t first, int64_t count) {
    enum { FEW_ITEMS = 32 };
    int64_t *from = s->sorted + first, *to = s->given + first, places[KN_SORT_BUCKETS];
    if (count <= FEW_ITEMS) {
        sort_by_insertion(from, count);
        return;
    }
    for (int shift = s->key_shift; shift < s->first_digit_shift; shift += DIGIT_BITS) {
        count_digits(from, count, shift, places);
        for (int64_t digit = 0, place = 0; digit < KN_SORT_BUCKETS; digit++) {
            place += places[digit];
            places[digit] = place - places[digit];
        }
        deal_items(from, count, shift, places, to);
        int64_t *filled = to;
        to = from;
        from = filled;
    }
    if (from != s->sorted + first) memcpy(to, from, (size_t)count * sizeof *from);
}

static void finish_buckets(const sorter *s, int64_t first_bucket, int64_t end_bucket) {
    for (int64_t bucket = 0, start = 0; bucket < end_bucket; bucket++) {
        int64_t count = 0;
        for (int64_t chunk = 0; chunk < s->chunk_count; chunk++) count += s->workspace->counts[chunk][bucket];
        if (bucket >= first_bucket) sort_bucket(s, start, count);
        start += count;
    }
}

/* The first item from `low` on whose key is not that of the item before `low`. */
static int64_t next_key_start(const sorter *s, int64_t low) {
    int64_t key = s->sorted[low - 1] >> s->key_shift, high = s->count;
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        if (s->sorted[middle] >> s->key_shift == key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void cut_tasks(const sorter *s) {
    s->sorted[-1] = -1;
    for (int64_t task = 0; task <= s->task_count; task++) {
        s->workspace->tasks[task][0] = 0;
        s->workspace->tasks[task][1] = next_key_start(s, s->count * task / s->task_count);
    }
}

static void run_task(const sorter *s, kn_sort_pass pass, int64_t task) {
    if (pass == KN_SORT_COUNT || pass == KN_SORT_WHOLE) count_chunk(s, task);
    if (pass == KN_SORT_DEAL || pass == KN_SORT_WHOLE) deal_chunk(s, task);
    if (pass == KN_SORT_FINISH) finish_buckets(s, task, task + 1);
    if (pass == KN_SORT_WHOLE) finish_buckets(s, 0, KN_SORT_BUCKETS);
    if (pass == KN_SORT_CUT || pass == KN_SORT_WHOLE) cut_tasks(s);
}

void kn_sort_keys(const int64_t *tasks, const int64_t *requests, int64_t count,
                  kn_sort_workspace *workspace) {
    for (int64_t i = 0; i < count; i++) {
        kn_sort_request request;
        memcpy(&request, &requests[i], sizeof request);
        int64_t items = (int64_t)request.count;
        int key_shift = kn_bits_below(items), later_bits = (int)request.key_bits - DIGIT_BITS;
        sorter s = {workspace,
                    workspace->items,
                    workspace->items + items + 1,
                    items,
                    request.pass == KN_SORT_WHOLE ? 1 : KN_SORT_CHUNKS,
                    (int64_t)request.task_count,
                    key_shift,
                    key_shift + (later_bits > 0 ? later_bits : 0)};
        run_task(&s, (kn_sort_pass)request.pass, tasks[i]);
    }
}
