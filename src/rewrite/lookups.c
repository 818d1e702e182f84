/* Finds a pattern's entries from a frame that may run over another pattern, or over a dense shape. */
#include "rewrite/rewrite.h"

static kn_pick pick_along(const kn_support *leaf, int side, kn_placement at) {
    return leaf->axes[side] == KN_NO_AXIS ? (kn_pick){0} : at.picks[leaf->axes[side]];
}

/* Whether the frame runs over this very pattern, in the same sense. */
static bool is_own_frame(const kn_rewriter *r, const kn_support *leaf, kn_placement at) {
    const kn_recipe *recipe = kn_recipe_at(r->lowerer, leaf->pattern);
    return at.frame->kind == KN_FRAME_ENTRIES && at.frame->pattern == leaf->pattern &&
           (recipe->rows == 1 || pick_along(leaf, 0, at).from == KN_FROM_ROW) &&
           (recipe->columns == 1 || pick_along(leaf, 1, at).from == KN_FROM_COLUMN);
}

/* A vector's element at each entry, or its first one where the entry is -1. */
static const kn_tensor *at_entry(kn_rewriter *r, const kn_tensor *vector, const kn_tensor *entry) {
    entry = kn_compute(r, KN_OP_MAXIMUM, entry, kn_tensor_constant(r->lowerer, entry->dtype, 0), NULL);
    return kn_tensor_new(r->lowerer,
                         (kn_tensor){KN_TENSOR_GATHER, vector->dtype, entry->rank, 2, .shape = entry->shape,
                                     .args = {vector, entry}, .segments = entry->segments,
                                     .needs_segment = entry->needs_segment,
                                     .picks = &(kn_pick){0, 1, KN_FROM_FIRST_INDEX}});
}

static const kn_tensor *is_entry(kn_rewriter *r, const kn_tensor *entry) {
    return kn_compute(r, KN_OP_LESS_EQUAL, kn_tensor_constant(r->lowerer, entry->dtype, 0), entry, NULL);
}

/* A way from the frame's pattern down to one that it is made from */
typedef struct descent {
    size_t pattern;
    bool is_transposed;
    bool has_all; /* of the frame's entries */
} descent;

static descent step_down(const kn_recipe *recipe, descent from, int side) {
    return (descent){side ? recipe->second : recipe->first,
                     from.is_transposed != (recipe->kind == KN_RECIPE_TRANSPOSE),
                     from.has_all && recipe->kind != KN_RECIPE_UNION};
}

/* The side that leads on to the goal, or -1. An intersection says nothing of the entries that it lacks. */
static int side_towards(const kn_rewriter *r, descent from, descent goal) {
    const kn_recipe *recipe = kn_recipe_at(r->lowerer, from.pattern);
    bool drops_entries = recipe->kind == KN_RECIPE_INTERSECTION || recipe->kind == KN_RECIPE_MASK;
    if (!kn_is_derived(recipe) || recipe->kind == KN_RECIPE_BROADCAST || (drops_entries && !from.has_all))
        return -1;
    bool traces_second = recipe->kind == KN_RECIPE_UNION || recipe->kind == KN_RECIPE_INTERSECTION;
    for (int side = traces_second; side >= 0; side--) {
        descent next = step_down(recipe, from, side);
        if ((next.pattern == goal.pattern && next.is_transposed == goal.is_transposed) ||
            side_towards(r, next, goal) >= 0)
            return side;
    }
    return -1;
}

/* Making a pattern can record where each entry comes from, which saves a search. Returns NULL if it has not.
 */
static const kn_tensor *trace(kn_rewriter *r, const kn_support *leaf, kn_placement at) {
    kn_pick row = pick_along(leaf, 0, at), column = pick_along(leaf, 1, at);
    if (at.frame->kind != KN_FRAME_ENTRIES || !row.step || !column.step || row.from >= 0 || column.from >= 0)
        return NULL;
    descent from = {at.frame->pattern, false, true}, goal = {leaf->pattern, row.from == KN_FROM_COLUMN};
    const kn_tensor *entry = NULL;
    for (int side = 0; from.pattern != goal.pattern && (side = side_towards(r, from, goal)) >= 0;) {
        kn_recipe *recipe = kn_recipe_at(r->lowerer, from.pattern);
        recipe->needs_origins[side] = true;
        const kn_tensor *origins = kn_table_of(r, from.pattern, KN_TABLE_FIRST_ORIGINS + side);
        if (!entry) {
            entry = kn_lay_along(r, origins, at.frame, 0);
        } else {
            const kn_tensor *none = kn_count_tensor(r, -1, origins->dtype),
                            *next = at_entry(r, origins, entry);
            entry = from.has_all ? next : kn_compute(r, KN_OP_WHERE, is_entry(r, entry), next, none);
        }
        from = step_down(recipe, from, side);
    }
    return entry;
}

/* The number of the leaf's entry at each point, or -1. */
static const kn_tensor *find(kn_rewriter *r, const kn_support *leaf, kn_placement at) {
    kn_recipe_at(r->lowerer, leaf->pattern)->needs_canonical = true;
    const kn_tensor *traced = trace(r, leaf, at);
    if (traced) return traced;
    const kn_tensor *row = kn_index_of(r, at.frame, pick_along(leaf, 0, at));
    const kn_tensor *column = kn_index_of(r, at.frame, pick_along(leaf, 1, at));
    const kn_tensor *both = kn_compute(r, KN_OP_ADD, row, column, NULL); /* only to broadcast them */
    return kn_tensor_new(
        r->lowerer,
        (kn_tensor){KN_TENSOR_FIND, KERNA_INT64, both->rank, 3, .shape = both->shape,
                    .args = {kn_table_of(r, leaf->pattern, KN_TABLE_PATTERN), both->args[0], both->args[1]},
                    .segments = both->segments, .needs_segment = both->needs_segment});
}

static const kn_tensor *truth(kn_rewriter *r, bool value) {
    return kn_tensor_constant(r->lowerer, KERNA_BOOL, value);
}

const kn_tensor *kn_is_present(kn_rewriter *r, const kn_support *support, kn_placement at) {
    if (support->kind == KN_RECIPE_INPUT) {
        if (is_own_frame(r, support, at)) return truth(r, true);
        if (kn_facts_of(r, support->pattern)->entries == 0) return truth(r, false);
        return is_entry(r, find(r, support, at));
    }
    bool is_union = support->kind == KN_RECIPE_UNION;
    const kn_tensor *a = kn_is_present(r, support->sides[0], at),
                    *b = kn_is_present(r, support->sides[1], at);
    if (a->kind == KN_TENSOR_CONSTANT) return a->bits == is_union ? a : b;
    if (b->kind == KN_TENSOR_CONSTANT) return b->bits == is_union ? b : a;
    return kn_compute(r, is_union ? KN_OP_OR : KN_OP_AND, a, b, NULL);
}

const kn_tensor *kn_zero_if_absent(kn_rewriter *r, const kn_tensor *value, const kn_support *support,
                                   kn_placement at) {
    const kn_tensor *present = kn_is_present(r, support, at),
                    *zero = kn_number_tensor(r, (kn_number){0}, value->dtype);
    if (present->kind == KN_TENSOR_CONSTANT) return present->bits ? value : zero;
    return kn_compute(r, KN_OP_WHERE, present, value, zero);
}

const kn_tensor *kn_see_input(kn_rewriter *r, const kn_tensor *input, const kn_support *leaf,
                              kn_placement at) {
    const kn_tensor *values = kn_values_of(r, input);
    if (is_own_frame(r, leaf, at)) return kn_lay_along(r, values, at.frame, 0);
    if (values->shape[0] == 0) return kn_number_tensor(r, (kn_number){0}, input->dtype);
    return kn_zero_if_absent(r, at_entry(r, values, find(r, leaf, at)), leaf, at);
}
