/* The ranges of a manifest's line. Where a spec has a whole number, a manifest may have a formula:
 *
 *     float32[n=1..4096,256]              gives the name n a range, with both ends
 *     float32[n,256]:strides=[4,4*n]      uses the name, in any spec of the line
 *     float32[64*(k=1..8)+1]              sums, differences and products, with ranges in parentheses
 *     float32[1..8]                       a range that needs no name
 *
 * A point gives each range one of its values. With each formula replaced by its value there, a ranged spec is
 * an ordinary one (syntax/spec.h). All of these functions raise, and what they return lies in the arena. */
#pragma once

#include "support/arena.h"

/* Every point is planned, which takes some tens of microseconds. */
enum { KN_MAX_POINTS = 1 << 25, KN_MAX_RANGES = 32 };

typedef struct kn_range {
    const char *name;  /* empty if it has none */
    const char *where; /* the operand that first mentions it */
    int64_t low, high;
    bool is_defined;
} kn_range;

/* Starts zeroed, and grows as specs are read. */
typedef struct kn_ranges {
    int count;
    kn_range items[KN_MAX_RANGES];
} kn_ranges;

typedef struct kn_point {
    int64_t values[KN_MAX_RANGES];
} kn_point;

typedef struct kn_ranged_spec kn_ranged_spec;

/* Takes the spec of an array, or a formula that stands for a weak integer. Returns NULL for the spec of an
 * array that has no formula. It borrows `where`, which begins its messages. */
const kn_ranged_spec *kn_read_ranged_spec(kn_arena *arena, kn_ranges *ranges, const char *text,
                                          const char *where);
/* The text that was read, without its blanks, and in lower case but for the names. */
const char *kn_ranged_spec_text(const kn_ranged_spec *spec);
kerna_array kn_spec_at(kn_arena *arena, const kn_ranged_spec *spec, const kn_point *point);

/* For when all specs are read. Refuses a name that has no range, and more than KN_MAX_POINTS. */
int64_t kn_count_points(const kn_ranges *ranges, const char *where);
/* The first point has every range at its low end, and the last at its high end. */
kn_point kn_point_at(const kn_ranges *ranges, int64_t index);
/* As in "n=3, t=17" */
const char *kn_format_point(kn_arena *arena, const kn_ranges *ranges, const kn_point *point);
