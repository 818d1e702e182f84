/* The build defines KN_INDEX_BITS, and as KN_INDEX_LOOPS the name of the table that this copy gives. */
#include "pattern/loops.h"

#include "support/arena.h"

#if defined(__AVX2__)
#include <immintrin.h>
#endif

#if KN_INDEX_BITS == 64
typedef kn_wide_index item;
typedef int64_t number;
typedef uint64_t bits;
#define HIGHEST INT64_MAX
#else
typedef kn_narrow_index item;
typedef int32_t number;
typedef uint32_t bits;
#define HIGHEST INT32_MAX
#endif

#define ALWAYS_INLINE __attribute__((always_inline)) static inline
#define EACH_BYTE UINT64_C(0x0101010101010101)

/* Checks. A number's sign bit tells whether it is negative, so gathering those needs no comparison. */

static bool has_sign(bits signs) {
    return signs >> (KN_INDEX_BITS - 1);
}

/* The difference of two pointers can overflow only if one of them is negative. */
static int64_t longest_row(const void *pointers, int64_t begin, int64_t end) {
    const item *starts = pointers;
    bits signs = (bits)starts[end];
    number longest = 0;
#pragma omp simd reduction(| : signs) reduction(max : longest)
    for (int64_t row = begin; row < end; row++) {
        bits length = (bits)starts[row + 1] - (bits)starts[row];
        signs |= length | (bits)starts[row];
        longest = KN_MAX(longest, (number)length);
    }
    return has_sign(signs) ? -1 : longest;
}

static bool are_in_range(const void *indices, int64_t begin, int64_t end, int64_t column_count) {
    const item *columns = indices;
    bits last = (bits)KN_MIN(column_count - 1, HIGHEST), signs = 0;
#pragma omp simd reduction(| : signs)
    for (int64_t i = begin; i < end; i++) signs |= (bits)columns[i] | (last - (bits)columns[i]);
    return !has_sign(signs);
}

static int64_t count_falls(const void *indices, int64_t begin, int64_t end) {
    const item *columns = indices;
    number count = 0;
#pragma omp simd reduction(+ : count)
    for (int64_t i = KN_MAX(begin, 1); i < end; i++) count += columns[i] <= columns[i - 1];
    return count;
}

/* Empty rows come in no order that a branch could predict. They look at the second entry, and do not count.
 */
static int64_t count_falls_at_row_starts(const kn_pattern *pattern, int64_t begin, int64_t end) {
    const item *starts = pattern->pointers, *columns = pattern->indices;
    int64_t count = 0;
    for (int64_t row = begin; pattern->entries > 1 && row < end; row++) {
        int64_t start = starts[row], counts = (start > 0) & (start < starts[row + 1]);
        int64_t entry = ((start - 1) & -counts) + 1;
        count += counts & (columns[entry] <= columns[entry - 1]);
    }
    return count;
}

/* Picking columns */

/* Divides by a slice's step without a division. Multiplying by the inverse of the step's odd part, and
 * rotating its factors of two away, takes each multiple of the step to its quotient. Every other number ends
 * up above all of those, and so outside the slice. */
typedef struct numbering {
    bits start, inverse, count;
    int twos;
} numbering;

static numbering numbering_of(const kn_column_filter *filter) {
    if (filter->cells) return (numbering){0, 1};
    int64_t step = filter->count > 1 ? filter->step : 1;
    int twos = __builtin_ctzll((uint64_t)step);
    bits odd = (bits)(step / (INT64_C(1) << twos)), inverse = odd; /* negative if the step is */
    while (odd * inverse != 1) inverse *= 2 - odd * inverse; /* each turn doubles the bits that are right */
    return (numbering){(bits)filter->start, inverse, (bits)filter->count, twos};
}

static inline bits place_of(numbering slice, bits column) {
    bits product = (column - slice.start) * slice.inverse;
    return product >> slice.twos | product << (-slice.twos & (KN_INDEX_BITS - 1));
}

/* The product moves the lowest bit of each of eight bytes into its own highest byte. */
static uint64_t pack_flags(const uint8_t *flags) {
    uint64_t word = 0;
#pragma GCC unroll 8
    for (int i = 0; i < KN_MARKS_IN_A_WORD; i += 8) {
        uint64_t eight;
        memcpy(&eight, flags + i, sizeof eight);
        word |= eight * UINT64_C(0x0102040810204080) >> 56 << i;
    }
    return word;
}

ALWAYS_INLINE uint64_t marks_in_slice(const item *columns, int count, numbering slice) {
    uint8_t flags[KN_MARKS_IN_A_WORD] = {0};
#pragma omp simd
    for (int i = 0; i < count; i++) flags[i] = place_of(slice, (bits)columns[i]) < slice.count;
    return pack_flags(flags);
}

static uint64_t marks_in_cells(const item *columns, int count, const uint64_t *cells, int shift) {
    uint64_t word = 0;
    for (int i = count - 1; i >= 0; i--) {
        uint64_t cell = (uint64_t)columns[i] >> shift;
        word = 2 * word + (cells[cell / KN_MARKS_IN_A_WORD] >> cell % KN_MARKS_IN_A_WORD & 1);
    }
    return word;
}

static void mark(const kn_pattern *pattern, const kn_column_filter *filter, int64_t begin, int64_t end,
                 uint64_t *marks, int64_t *counts) {
    numbering slice = numbering_of(filter);
    for (; begin < end; begin += KN_MARKS_IN_A_WORD) {
        const item *columns = (const item *)pattern->indices + begin;
        int count = (int)KN_MIN(end - begin, KN_MARKS_IN_A_WORD);
        uint64_t *word = &marks[begin / KN_MARKS_IN_A_WORD];
        if (filter->cells)
            *word = marks_in_cells(columns, count, filter->cells, filter->shift);
        else if (count == KN_MARKS_IN_A_WORD) /* a constant count makes a loop with no tail */
            *word = marks_in_slice(columns, KN_MARKS_IN_A_WORD, slice);
        else
            *word = marks_in_slice(columns, count, slice);
        counts[word - marks] = __builtin_popcountll(*word);
    }
}

ALWAYS_INLINE void copy_marked_of_size(kn_entries from, size_t size, const uint64_t *marks, int64_t begin,
                                       int64_t end, kn_entries *to) {
    item *new_columns = to->indices;
    char *new_values = to->values;
    for (int64_t word = begin; word < end; word++) {
        const item *columns = (const item *)from.indices + word * KN_MARKS_IN_A_WORD;
        const char *values = (const char *)from.values + word * KN_MARKS_IN_A_WORD * size;
        if (marks[word] == UINT64_MAX) {
            new_columns = mempcpy(new_columns, columns, KN_MARKS_IN_A_WORD * sizeof *columns);
            new_values = mempcpy(new_values, values, KN_MARKS_IN_A_WORD * size);
            continue;
        }
        for (uint64_t left = marks[word]; left; left &= left - 1, new_values += size) {
            size_t i = (size_t)__builtin_ctzll(left);
            *new_columns++ = columns[i];
            memcpy(new_values, values + i * size, size);
        }
    }
    *to = (kn_entries){new_columns, new_values};
}

/* A copy of a constant size is one instruction, where any other is a call. The columns are renumbered
 * afterwards, in vectors, while they are still in the cache. */
static void copy_marked(kn_entries from, size_t value_size, const kn_column_filter *filter,
                        const uint64_t *marks, int64_t begin, int64_t end, kn_entries to) {
    enum { WORDS_AT_ONCE = 32 };
    numbering slice = numbering_of(filter);
    for (; begin < end; begin += WORDS_AT_ONCE) {
        item *columns = to.indices;
        int64_t stop = KN_MIN(begin + WORDS_AT_ONCE, end);
        switch (value_size) {
        case 1: copy_marked_of_size(from, 1, marks, begin, stop, &to); break;
        case 2: copy_marked_of_size(from, 2, marks, begin, stop, &to); break;
        case 4: copy_marked_of_size(from, 4, marks, begin, stop, &to); break;
        default: copy_marked_of_size(from, 8, marks, begin, stop, &to);
        }
        ptrdiff_t count = (item *)to.indices - columns;
#pragma omp simd
        for (ptrdiff_t i = 0; i < count; i++) columns[i] = (number)place_of(slice, (bits)columns[i]);
    }
}

static void rank_pointers(const void *pointers, const uint64_t *marks, const int64_t *befores, int64_t begin,
                          int64_t end, void *ranks) {
    for (int64_t row = begin; row < end; row++) {
        uint64_t entry = (uint64_t)((const item *)pointers)[row], word = entry / KN_MARKS_IN_A_WORD;
        uint64_t earlier = marks[word] & ((UINT64_C(1) << entry % KN_MARKS_IN_A_WORD) - 1);
        ((item *)ranks)[row] = (number)(befores[word] + __builtin_popcountll(earlier));
    }
}

/* Merging */

enum { TAKES_FIRST = 1, TAKES_SECOND = 2 };

/* A place in a range of rows that are being merged */
typedef struct cursor {
    const item *a, *a_end, *b, *b_end;
    uint8_t *move, *first_move; /* the next, and the first of this row */
    int64_t row, end_row;
} cursor;

static const item *row_start(const kn_pattern *pattern, int64_t row) {
    return (const item *)pattern->indices + ((const item *)pattern->pointers)[row];
}

static uint8_t *moves_from(const kn_merge *merge, int64_t row) {
    return merge->moves + ((const item *)merge->first->pointers)[row] +
           ((const item *)merge->second->pointers)[row];
}

ALWAYS_INLINE void enter_row(const kn_merge *merge, cursor *c) {
    c->first_move = c->move;
    c->a_end = row_start(merge->first, c->row + 1);
    c->b_end = row_start(merge->second, c->row + 1);
}

/* The range must have a row. */
ALWAYS_INLINE cursor cursor_at(const kn_merge *merge, kn_rows rows) {
    cursor c = {.a = row_start(merge->first, rows.begin),
                .b = row_start(merge->second, rows.begin),
                .move = moves_from(merge, rows.begin),
                .row = rows.begin,
                rows.end};
    enter_row(merge, &c);
    return c;
}

/* One side of the row is used up, so the other has the rest of the moves. Each move that takes both makes the
 * moves one fewer than the entries. Returns whether there is another row. */
ALWAYS_INLINE bool leave_row(const kn_merge *merge, cursor *c) {
    uint8_t side = c->a < c->a_end ? TAKES_FIRST : TAKES_SECOND;
    for (ptrdiff_t left = (c->a_end - c->a) + (c->b_end - c->b); left > 0; left--) *c->move++ = side;
    c->a = c->a_end;
    c->b = c->b_end;
    int64_t moves = c->move - c->first_move,
            entries = moves_from(merge, c->row + 1) - moves_from(merge, c->row);
    merge->lengths[c->row] = merge->is_union ? moves : entries - moves;
    if (++c->row == c->end_row) return false;
    enter_row(merge, c);
    return true;
}

/* Returns whether there is more to do. */
ALWAYS_INLINE bool advance(const kn_merge *merge, cursor *c) {
    if (__builtin_expect((c->a == c->a_end) | (c->b == c->b_end), false)) return leave_row(merge, c);
    number x = *c->a, y = *c->b;
    size_t takes_a = x <= y, takes_b = y <= x;
    *c->move++ = (uint8_t)(takes_a * TAKES_FIRST + takes_b * TAKES_SECOND);
    c->a += takes_a;
    c->b += takes_b;
    return true;
}

static void finish(const kn_merge *merge, cursor c) {
    while (c.row < c.end_row && advance(merge, &c)) continue;
}

/* Each comparison waits for the one before, which is slow. So two ranges take turns. */
static void find_moves(const kn_merge *merge, kn_rows one, kn_rows other) {
    cursor first = one.begin < one.end ? cursor_at(merge, one) : (cursor){0};
    cursor second = other.begin < other.end ? cursor_at(merge, other) : (cursor){0};
    if (first.row < first.end_row && second.row < second.end_row) {
        while (advance(merge, &first) && advance(merge, &second)) continue;
    }
    finish(merge, first);
    finish(merge, second);
}

/* How far the moves have been followed */
typedef struct progress {
    const uint8_t *move;
    int64_t a, b, at; /* the next entries of the operands and of the result */
} progress;

#if defined(__AVX2__) && KN_INDEX_BITS == 32
/* One operand's part in eight moves of a union. `takes` has a byte for each, which is 1 or 0. Writes the
 * origins, moves `entry` on, and gives the columns, with 0 where the operand has none. */
ALWAYS_INLINE __m256i take_eight(const item *columns, uint64_t takes, int64_t *entry, item *origins,
                                 int64_t at) {
    uint64_t sums = takes * EACH_BYTE;
    __m256i places = _mm256_cvtepu8_epi32(_mm_cvtsi64_si128((int64_t)(sums - takes)));
    __m256i lacks = _mm256_cvtepi8_epi32(_mm_cvtsi64_si128((int64_t)((takes ^ EACH_BYTE) * UINT8_MAX)));
    __m256i own = _mm256_add_epi32(places, _mm256_set1_epi32((int32_t)*entry));
    if (origins) _mm256_storeu_si256((__m256i *)(origins + at), _mm256_or_si256(own, lacks));
    __m256i next = _mm256_loadu_si256((const __m256i *)(columns + *entry));
    *entry += (int64_t)(sums >> 56);
    return _mm256_andnot_si256(lacks, _mm256_permutevar8x32_epi32(next, places));
}

/* For as long as the result and both operands have eight more entries. */
static progress follow_union_in_vectors(kn_merge merge, progress p, int64_t end) {
    enum { LANES = 8 };
    const kn_pattern first = *merge.first, second = *merge.second;
    for (; p.at + LANES <= end && p.a + LANES <= first.entries && p.b + LANES <= second.entries;
         p.at += LANES, p.move += LANES) {
        uint64_t moves;
        memcpy(&moves, p.move, sizeof moves);
        __m256i of_first = take_eight(first.indices, moves & EACH_BYTE, &p.a, merge.origins[0], p.at);
        __m256i of_second =
            take_eight(second.indices, moves / TAKES_SECOND & EACH_BYTE, &p.b, merge.origins[1], p.at);
        _mm256_storeu_si256((__m256i *)((item *)merge.indices + p.at), _mm256_or_si256(of_first, of_second));
    }
    return p;
}
#else
static progress follow_union_in_vectors(kn_merge merge, progress p, int64_t end) {
    (void)merge, (void)end;
    return p;
}
#endif

/* It has no branch that depends on the entries. An intersection writes each move's entry, and keeps it only
 * if both sides have it. `entry | (taken - 1)` is the entry if that side is taken, and else -1. */
static void follow_moves(const kn_merge *merge, int64_t row, int64_t begin, int64_t end) {
    const item *first = merge->first->indices, *second = merge->second->indices;
    item *columns = merge->indices, *first_origins = merge->origins[0], *second_origins = merge->origins[1];
    progress p = {moves_from(merge, row), row_start(merge->first, row) - first,
                  row_start(merge->second, row) - second, begin};
    if (merge->is_union) p = follow_union_in_vectors(*merge, p, end);
    for (int64_t keeps_all = merge->is_union; p.at < end; p.move++) {
        int64_t takes_a = *p.move & TAKES_FIRST, takes_b = *p.move / TAKES_SECOND;
        const item *sides[] = {second + p.b, first + p.a};
        columns[p.at] = *sides[takes_a];
        if (first_origins) first_origins[p.at] = (number)(p.a | (takes_a - 1));
        if (second_origins) second_origins[p.at] = (number)(p.b | (takes_b - 1));
        p.at += keeps_all | (takes_a & takes_b);
        p.a += takes_a;
        p.b += takes_b;
    }
}

extern const kn_index_loops KN_INDEX_LOOPS;
const kn_index_loops KN_INDEX_LOOPS = {longest_row, are_in_range, count_falls,   count_falls_at_row_starts,
                                       mark,        copy_marked,  rank_pointers, find_moves,
                                       follow_moves};
