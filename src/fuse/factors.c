/* Recognizes a product by its terms, whether `@`, `einsum` or a sum over a broadcast has made them. */
#include "fuse/measure.h"
#include "fuse/product.h"

/* Sets `is_needed` for a term and all that it is computed from. */
static void mark_needed(const kn_stage *stage, int last, bool *is_needed) {
    memset(is_needed, 0, stage->terms.count * sizeof *is_needed);
    is_needed[last] = true;
    for (int i = last; i >= 0; i--) {
        const kn_term *term = &stage->terms.items[i];
        for (int k = 0; is_needed[i] && k < kn_argument_count(stage, term); k++)
            is_needed[term->args[k]] = true;
    }
}

/* Packing would drop the check of an index that no load uses. */
static bool can_be_taken_apart(const kn_stage *stage) {
    bool is_needed[stage->terms.count];
    mark_needed(stage, stage->results.items[0].term, is_needed);
    KN_EACH(term, stage->terms) {
        if (!is_needed[term - stage->terms.items] || term->kind == KN_TERM_CALL) return false;
    }
    return true;
}

/* The two terms whose products the stage sums, or NULL if it does something else. */
static const int *multiplied_terms(const kn_stage *stage) {
    const kn_result *result = stage->results.items;
    if (stage->rank < 2 || stage->segments || stage->results.count != 1 || !result->reduces ||
        result->reduction != KN_REDUCE_SUM)
        return NULL;
    const kn_term *summed = &stage->terms.items[result->term];
    return summed->kind == KN_TERM_OPERATION && kn_multiplies(summed->op) ? summed->args : NULL;
}

/* How many of the two factors vary along a kept axis that the other lacks. */
static int count_sides(const kn_stage *stage, const int *factors) {
    uint64_t varies[stage->terms.count], reduced = 0;
    kn_term_axes(stage, varies);
    for (int axis = 0; axis < stage->rank; axis++) reduced |= (uint64_t)stage->axes[axis].reduced << axis;
    uint64_t first = varies[factors[0]], second = varies[factors[1]];
    if (!(first & second & reduced)) return 0;
    return ((first & ~second & ~reduced) != 0) + ((second & ~first & ~reduced) != 0);
}

bool kn_is_product(const kn_stage *stage) {
    const int *factors = multiplied_terms(stage);
    return factors && count_sides(stage, factors) == 2 && can_be_taken_apart(stage);
}

static bool is_plain_load(const kn_stage *stage, int index) {
    const kn_term *term = &stage->terms.items[index];
    if (term->kind == KN_TERM_OPERATION && term->op == KN_OP_CAST) term = &stage->terms.items[term->args[0]];
    return term->kind == KN_TERM_LOAD && !stage->accesses.items[term->access].index_count;
}

bool kn_is_matrix_times_vector(const kn_stage *stage) {
    const int *factors = multiplied_terms(stage);
    return factors && count_sides(stage, factors) == 1 && is_plain_load(stage, factors[0]) &&
           is_plain_load(stage, factors[1]) && can_be_taken_apart(stage);
}

static kn_factor_facts facts_of(const kn_stage *stage, int factor, uint64_t axes) {
    kn_factor_facts facts = {factor, axes};
    bool is_needed[stage->terms.count];
    mark_needed(stage, factor, is_needed);
    KN_EACH(term, stage->terms) {
        if (!is_needed[term - stage->terms.items]) continue;
        if (term->kind == KN_TERM_OPERATION) facts.cost += kn_ops[term->op].cost;
        if (!kn_has_access(term)) continue;
        const kn_access *access = &stage->accesses.items[term->access];
        facts.is_irregular |= access->index_count > 0;
        if (!facts.main || kn_footprint(stage, access) > kn_footprint(stage, facts.main)) facts.main = access;
    }
    return facts;
}

void kn_describe_factors(const kn_stage *stage, kn_factor_facts *factors) {
    const int *arguments = stage->terms.items[stage->results.items[0].term].args;
    uint64_t varies[stage->terms.count];
    kn_term_axes(stage, varies);
    for (int i = 0; i < KN_FACTOR_COUNT; i++)
        factors[i] = facts_of(stage, arguments[i], varies[arguments[i]]);
}

int64_t kn_side_extent(const kn_stage *stage, kn_side side) {
    int64_t extent = 1;
    for (int axis = 0; axis < stage->rank; axis++) {
        if (stage->axes[axis].side == side) extent *= stage->axes[axis].extent;
    }
    return extent;
}

int kn_longest_on_side(const kn_stage *stage, kn_side side) {
    int longest = KN_NONE;
    for (int axis = 0; axis < stage->rank; axis++) {
        if (stage->axes[axis].side != side) continue;
        if (longest == KN_NONE || stage->axes[axis].extent >= stage->axes[longest].extent) longest = axis;
    }
    return longest;
}
