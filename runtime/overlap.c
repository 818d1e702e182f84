/* Both questions become one: can a sum of terms, each a stride times a count from 0 to its bound, equal a
 * target? That is NP-hard, but the strides of real arrays leave a search few choices.
 *
 * An array gives a term for each axis, and one with a stride of 1 for the bytes within an element. Take
 * x[0::2] and x[1::2] for a float32 x of 6 elements. Each has the terms 8 * (0..2) and 1 * (0..3), and the
 * first's lowest byte is 23 below the second's highest. They overlap if 8 * (0..4) + 1 * (0..6) can equal 23.
 * That would leave 7 for the second term, so they do not. */
#include "runtime/overlap.h"

#include "support/arena.h"

/* Steps of search before the answer is "they may". */
enum { SEARCH_BUDGET = 20000 };
/* No real array spans more bytes, and below this no sum here overflows. */
static const int64_t max_reach = INT64_MAX / 8;

typedef struct term {
    int64_t stride, bound;
} term;

/* The largest stride comes first. */
typedef struct sum {
    term terms[2 * (KERNA_MAX_RANK + 1)];
    int count;
    int64_t reach; /* its greatest value */
} sum;

/* How far an array's bytes lie from its `data`. */
typedef struct extent {
    int64_t below, above;
} extent;

static bool is_empty(const kerna_array *array) {
    for (int axis = 0; axis < array->rank; axis++)
        if (array->shape[axis] == 0) return true;
    return false;
}

static int64_t last_byte(const kerna_array *array) {
    return (int64_t)kerna_dtype_size(array->dtype) - 1;
}

/* Fails on an array too vast to be real. */
static bool measure(const kerna_array *array, extent *extent) {
    *extent = (struct extent){.above = last_byte(array)};
    for (int axis = 0; axis < array->rank; axis++) {
        int64_t offset = 0;
        if (__builtin_mul_overflow(array->strides[axis], array->shape[axis] - 1, &offset)) return false;
        if (offset > max_reach || offset < -max_reach) return false;
        if (offset < 0)
            extent->below -= offset;
        else
            extent->above += offset;
        if (extent->below + extent->above > max_reach) return false;
    }
    return true;
}

static void add_term(sum *sum, int64_t stride, int64_t bound) {
    if (stride == 0 || bound == 0) return;
    if (stride < 0) stride = -stride;
    int at = sum->count++;
    for (; at > 0 && sum->terms[at - 1].stride < stride; at--) sum->terms[at] = sum->terms[at - 1];
    sum->terms[at] = (term){stride, bound};
    sum->reach += stride * bound;
}

/* Adds terms whose sum takes the offsets of the array's bytes from its lowest one. By symmetry, those are
 * also their offsets from its highest. */
static void add_array(sum *sum, const kerna_array *array) {
    for (int axis = 0; axis < array->rank; axis++)
        add_term(sum, array->strides[axis], array->shape[axis] - 1);
    add_term(sum, 1, last_byte(array));
}

/* Where a small term fills each gap of a large one, the two are one term with the small stride. So 4 * (0..2)
 * and 1 * (0..3) become 1 * (0..11). */
static void merge_terms(sum *sum) {
    term *terms = sum->terms;
    for (int small = sum->count - 1; small > 0; small--) {
        for (int large = small - 1; large >= 0; large--) {
            int64_t ratio = terms[large].stride / terms[small].stride;
            if (terms[large].stride % terms[small].stride != 0 || ratio > terms[small].bound + 1) continue;
            terms[small].bound += ratio * terms[large].bound;
            sum->count--;
            memmove(&terms[large], &terms[large + 1], (sum->count - large) * sizeof *terms);
            small--; /* It has moved down too. */
        }
    }
}

static int64_t gcd(int64_t a, int64_t b) {
    return b == 0 ? a : gcd(b, a % b);
}

/* A quick test that rules out many targets. The first few terms can make only multiples of their common
 * divisor, so the others must be able to reach the target's remainder. */
static bool remainders_fit(const term *terms, int count, int64_t reach, int64_t target) {
    int64_t divisor = 0;
    for (int i = 0; i < count && divisor != 1; i++) {
        divisor = gcd(terms[i].stride, divisor);
        reach -= terms[i].stride * terms[i].bound;
        if (target % divisor > reach) return false;
    }
    return true;
}

/* Tries each count of the largest stride that leaves the other terms a target that they can reach. The target
 * is from 0 to `reach`. A spent budget answers "yes". */
static bool search(const term *terms, int count, int64_t reach, int64_t target, int *budget) {
    if (count == 0 || --*budget < 0) return true;
    if (!remainders_fit(terms, count, reach, target)) return false;
    int64_t stride = terms->stride;
    int64_t rest = reach - stride * terms->bound;
    for (int64_t times = KN_MIN(terms->bound, target / stride); times >= 0; times--) {
        if (target - times * stride > rest) break;
        if (search(terms + 1, count - 1, rest, target - times * stride, budget)) return true;
    }
    return false;
}

static bool may_equal(sum *sum, int64_t target) {
    int budget = SEARCH_BUDGET;
    merge_terms(sum);
    return search(sum->terms, sum->count, sum->reach, target, &budget);
}

/* A shared byte lies some distance above a's lowest byte, and some distance below b's highest. Those two
 * distances add up to how far apart those bytes are, which is the target. */
bool kn_arrays_overlap(const kerna_array *a, const kerna_array *b) {
    if (is_empty(a) || is_empty(b)) return false;
    extent of_a, of_b;
    if (!measure(a, &of_a) || !measure(b, &of_b)) return true;
    /* It wraps to a vast number if b lies wholly below a. */
    uint64_t apart = ((uintptr_t)b->data + of_b.above) - ((uintptr_t)a->data - of_a.below);
    if (apart > (uint64_t)(of_a.below + of_a.above + of_b.below + of_b.above)) return false;
    sum both = {0};
    add_array(&both, a);
    add_array(&both, b);
    return may_equal(&both, (int64_t)apart);
}

/* Whether one step or more along axes[0] can be undone by moves in either direction along the others,
 * which reach `rest` bytes. Each move is counted from its most negative value. */
static bool step_can_cancel(const term *axes, int count, int64_t rest) {
    sum moves = {0};
    add_term(&moves, axes->stride, axes->bound - 1);
    for (int i = 1; i < count; i++) add_term(&moves, axes[i].stride, 2 * axes[i].bound);
    return may_equal(&moves, rest - axes->stride);
}

/* Two elements that collide differ first along some axis, in order of falling stride. So each axis is tried
 * in turn against those with smaller strides. */
bool kn_overlaps_itself(const kerna_array *array) {
    if (is_empty(array)) return false;
    extent extent;
    if (!measure(array, &extent)) return true;
    for (int axis = 0; axis < array->rank; axis++)
        if (array->strides[axis] == 0 && array->shape[axis] > 1) return true;
    sum bytes = {0};
    add_array(&bytes, array);
    int64_t rest = bytes.reach;
    for (int i = 0; i < bytes.count; i++) {
        const term *axis = &bytes.terms[i];
        rest -= axis->stride * axis->bound;
        if (rest >= axis->stride && step_can_cancel(axis, bytes.count - i, rest)) return true;
    }
    return false;
}
