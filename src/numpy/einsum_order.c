/* A step costs a multiplication for each point of its factors' common shape, and a step that sums must also
 * store its result. So for 'ij,jk,k->i' with extents of 100, the written order costs over 1,000,000, and
 * starting with 'jk,k->j' costs about 20,000.
 *
 * While there are many values, a greedy search takes the step that leaves the fewest elements. The last few
 * are ordered by a search of all their subsets. Ties go to the earlier values, so that the order changes with
 * an extent only where that saves work. */
#include "numpy/einsum_order.h"

#include <math.h>

enum {
    MOST_SEARCHED = 6,    /* the full search takes 3**n steps for n values */
    MOST_CANDIDATES = 64, /* the greedy search looks at this many values, and the rest wait their turn */
    STORE_COST = 4        /* of an element, in multiplications */
};

/* Steps that sum nothing fuse with the next one, and cost little. So the written order stays if its sums cost
 * no more than the best order's, and its whole cost is within this factor. */
static const double written_order_slack = 1.5;

typedef struct value {
    size_t number;
    kn_label_set labels;
    double size;
} value;

typedef struct orderer {
    const int64_t *extents;
    size_t uses[KN_LABEL_COUNT]; /* how many unused values have each label, with the output as one more */
    value candidates[MOST_CANDIDATES];
    int candidate_count;
    kn_einsum_step *steps;
    size_t operand_count, step_count;
} orderer;

/* Removes the lowest label from a set, and returns it. */
static int pop_label(kn_label_set *labels) {
    enum { HALF = 64 };
    uint64_t low = (uint64_t)*labels, high = (uint64_t)(*labels >> HALF);
    *labels &= *labels - 1;
    return low ? __builtin_ctzll(low) : HALF + __builtin_ctzll(high);
}

static double size_of(const orderer *o, kn_label_set labels) {
    double size = 1;
    while (labels) size *= (double)o->extents[pop_label(&labels)];
    return size;
}

static void add_uses(orderer *o, kn_label_set labels) {
    while (labels) o->uses[pop_label(&labels)]++;
}

static void remove_uses(orderer *o, kn_label_set labels) {
    while (labels) o->uses[pop_label(&labels)]--;
}

/* A label is summed once nothing else has it. */
static kn_label_set kept_labels(const orderer *o, value left, value right) {
    kn_label_set kept = left.labels | right.labels;
    for (kn_label_set shared = left.labels & right.labels; shared;) {
        int label = pop_label(&shared);
        if (o->uses[label] == 2) kept &= ~kn_label_bit(label);
    }
    return kept;
}

static value add_step(orderer *o, value left, value right) {
    kn_label_set kept = kept_labels(o, left, right);
    remove_uses(o, left.labels);
    remove_uses(o, right.labels);
    add_uses(o, kept);
    o->steps[o->step_count] = (kn_einsum_step){left.number, right.number, kept};
    return (value){o->operand_count + o->step_count++, kept, size_of(o, kept)};
}

/* The greedy search */

/* Values that share no label come last, since their product only puts the work off. */
static void take_greedy_step(orderer *o) {
    int best_left = 0, best_right = 1;
    double least_growth = INFINITY;
    for (int right = 1; right < o->candidate_count; right++) {
        for (int left = 0; left < right; left++) {
            value a = o->candidates[left], b = o->candidates[right];
            if (!(a.labels & b.labels)) continue;
            double growth = size_of(o, kept_labels(o, a, b)) - a.size - b.size;
            if (growth >= least_growth) continue;
            least_growth = growth;
            best_left = left;
            best_right = right;
        }
    }
    o->candidates[best_left] = add_step(o, o->candidates[best_left], o->candidates[best_right]);
    o->candidate_count--;
    for (int i = best_right; i < o->candidate_count; i++) o->candidates[i] = o->candidates[i + 1];
}

/* Among many operands, those with the same labels are multiplied at once, which needs no search. */
static void add_candidate(orderer *o, value operand) {
    for (int i = 0; o->operand_count > MOST_SEARCHED && i < o->candidate_count; i++) {
        if (o->candidates[i].labels != operand.labels) continue;
        o->candidates[i] = add_step(o, o->candidates[i], operand);
        return;
    }
    if (o->candidate_count == MOST_CANDIDATES) take_greedy_step(o);
    o->candidates[o->candidate_count++] = operand;
}

/* The full search. A subset of the candidates has one bit for each. */

typedef struct cost {
    double whole, of_sums;
} cost;

/* A way to multiply a subset: the subset `left` times the rest */
typedef struct way {
    unsigned left;
    cost cost;
} way;

typedef struct search {
    kn_label_set labels[1 << MOST_SEARCHED]; /* of each subset's product */
    way ways[1 << MOST_SEARCHED];
} search;

static void find_subset_labels(const orderer *o, kn_label_set output, search *s) {
    unsigned all = (1U << o->candidate_count) - 1;
    kn_label_set unions[1 << MOST_SEARCHED] = {0};
    for (unsigned subset = 1; subset <= all; subset++)
        unions[subset] = unions[subset & (subset - 1)] | o->candidates[__builtin_ctz(subset)].labels;
    for (unsigned subset = 1; subset <= all; subset++)
        s->labels[subset] = unions[subset] & (output | unions[all ^ subset]);
}

/* Needs the ways of both parts. */
static way split_way(const orderer *o, const search *s, unsigned subset, unsigned left) {
    unsigned right = subset ^ left;
    kn_label_set common = s->labels[left] | s->labels[right];
    bool sums = common != s->labels[subset];
    double own = size_of(o, common) + (sums ? STORE_COST * size_of(o, s->labels[subset]) : 0);
    cost first = s->ways[left].cost, second = s->ways[right].cost;
    return (way){left, {first.whole + second.whole + own, first.of_sums + second.of_sums + (sums ? own : 0)}};
}

static unsigned without_last(unsigned subset) {
    unsigned last = subset;
    while (last & (last - 1)) last &= last - 1;
    return subset ^ last;
}

/* The last candidate is always in the right part, so that each split is tried once. */
static void find_best_ways(const orderer *o, search *s) {
    for (unsigned subset = 1; subset < 1U << o->candidate_count; subset++) {
        unsigned others = without_last(subset);
        for (unsigned left = others; left; left = (left - 1) & others) {
            way tried = split_way(o, s, subset, left);
            if (left == others || tried.cost.whole < s->ways[subset].cost.whole) s->ways[subset] = tried;
        }
    }
}

static void find_written_ways(const orderer *o, search *s) {
    for (int count = 2; count <= o->candidate_count; count++) {
        unsigned subset = (1U << count) - 1;
        s->ways[subset] = split_way(o, s, subset, subset >> 1);
    }
}

static value add_steps(orderer *o, const search *s, unsigned subset) {
    unsigned left = s->ways[subset].left;
    if (!left) return o->candidates[__builtin_ctz(subset)];
    value first = add_steps(o, s, left);
    return add_step(o, first, add_steps(o, s, subset ^ left));
}

static void order_last_values(orderer *o, kn_label_set output) {
    search best = {0};
    find_subset_labels(o, output, &best);
    search written = best;
    find_best_ways(o, &best);
    find_written_ways(o, &written);
    unsigned all = (1U << o->candidate_count) - 1;
    cost least = best.ways[all].cost, as_written = written.ways[all].cost;
    bool stays = as_written.of_sums <= least.of_sums && as_written.whole <= written_order_slack * least.whole;
    add_steps(o, stays ? &written : &best, all);
}

const kn_einsum_step *kn_order_einsum(kn_arena *arena, const kn_label_set *operands, size_t count,
                                      kn_label_set output, const int64_t *extents) {
    orderer o = {extents, .steps = KN_NEW(arena, kn_einsum_step, count), .operand_count = count};
    add_uses(&o, output);
    for (size_t i = 0; i < count; i++) add_uses(&o, operands[i]);
    for (size_t i = 0; i < count; i++) add_candidate(&o, (value){i, operands[i], size_of(&o, operands[i])});
    while (o.candidate_count > MOST_SEARCHED) take_greedy_step(&o);
    order_last_values(&o, output);
    return o.steps;
}
