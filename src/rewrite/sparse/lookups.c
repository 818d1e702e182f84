/* Sees a sparse operand from a frame. That needs the number of its entry at each point, or -1 where it has
 * none. There are three ways to get it, the cheapest first:
 *
 * 1. The frame runs over the operand's own pattern, so the point is the entry.
 * 2. The frame's pattern is derived from the operand's, as that of `s + t` is from s. Making it can record
 *    each entry's *origin* in the patterns that it came from, and the lookup traces those back.
 * 3. A FIND searches the row for the column. */
#include "rewrite/sparse/rewriter.h"

/* The subscript that chooses a leaf's row or column: `which` is KN_ENTRY_ROW or KN_ENTRY_COLUMN. */
static kn_subscript subscript_in(const kn_support *leaf, int which, kn_viewpoint at) {
    return leaf->axes[which] == KN_NO_AXIS ? (kn_subscript){0} : at.map.subscripts[leaf->axes[which]];
}

/* Whether the frame runs over this very pattern, and not over its transpose. */
static bool is_own_frame(const kn_rewriter *r, const kn_support *leaf, kn_viewpoint at) {
    const kn_recipe *recipe = kn_recipe_at(r->analysis, leaf->pattern);
    return at.frame->kind == KN_FRAME_ENTRIES && at.frame->pattern == leaf->pattern &&
           (recipe->rows == 1 || kn_follows_row(subscript_in(leaf, KN_ENTRY_ROW, at))) &&
           (recipe->columns == 1 || kn_follows_column(subscript_in(leaf, KN_ENTRY_COLUMN, at)));
}

/* A vector's element at each entry, or its first one where the entry is -1. */
static const kn_tensor *at_entry(kn_rewriter *r, const kn_tensor *vector, const kn_tensor *entry) {
    const kn_tensor *zero = kn_tensor_constant(r->builder, entry->dtype, 0);
    entry = kn_tensor_binary(r->builder, KN_OP_MAXIMUM, entry, zero);
    kn_index_map map = kn_index_map_new(r->scratch, 1);
    kn_subscript_add(r->scratch, &map.subscripts[0], 1, kn_index_coordinate(0, vector->shape[0]));
    kn_tensor draft = {
        KN_TENSOR_READ,
        vector->dtype,
        entry->rank,
        .arg_count = 2,
        .needs_segment = entry->needs_segment,
        .shape = entry->shape,
        .segments = entry->segments,
        .map = &map,
    };
    return kn_tensor_new(r->builder, &draft, (const kn_tensor *[]){vector, entry});
}

static const kn_tensor *is_entry(kn_rewriter *r, const kn_tensor *entry) {
    const kn_tensor *zero = kn_tensor_constant(r->builder, entry->dtype, 0);
    return kn_tensor_binary(r->builder, KN_OP_LESS_EQUAL, zero, entry);
}

/* Tracing origins */

/* A pattern that the frame's is derived from, by any number of steps */
typedef struct ancestor {
    size_t pattern;
    bool is_transposed; /* relative to the frame's */
    bool has_all;       /* of the frame's entries */
} ancestor;

/* A recipe's sources */
typedef enum side { NO_SIDE = -1, FIRST_SIDE, SECOND_SIDE } side;

static ancestor parent_of(const kn_recipe *recipe, ancestor child, side which) {
    return (ancestor){
        .pattern = which == FIRST_SIDE ? recipe->first : recipe->second,
        .is_transposed = child.is_transposed != (recipe->kind == KN_RECIPE_TRANSPOSE),
        .has_all = child.has_all && recipe->kind != KN_RECIPE_UNION,
    };
}

/* The side that leads on to the goal. An intersection cannot be passed unless it has all of the frame's
 * entries, since its sources may have an entry that it lacks. */
static side side_towards(const kn_rewriter *r, ancestor from, ancestor goal) {
    const kn_recipe *recipe = kn_recipe_at(r->analysis, from.pattern);
    bool has_origins = kn_is_derived(recipe) && recipe->kind != KN_RECIPE_BROADCAST;
    bool drops_entries = recipe->kind == KN_RECIPE_INTERSECTION || recipe->kind == KN_RECIPE_MASK;
    if (!has_origins || (drops_entries && !from.has_all)) return NO_SIDE;
    bool has_second_origins = recipe->kind == KN_RECIPE_UNION || recipe->kind == KN_RECIPE_INTERSECTION;
    for (side which = has_second_origins ? SECOND_SIDE : FIRST_SIDE; which != NO_SIDE; which--) {
        ancestor parent = parent_of(recipe, from, which);
        bool is_goal = parent.pattern == goal.pattern && parent.is_transposed == goal.is_transposed;
        if (is_goal || side_towards(r, parent, goal) != NO_SIDE) return which;
    }
    return NO_SIDE;
}

/* From entries of `child`, or -1, to those of its parent. */
static const kn_tensor *follow_origins(kn_rewriter *r, const kn_tensor *origins, const kn_tensor *entry,
                                       ancestor child) {
    const kn_tensor *none = kn_tensor_integer(r->builder, origins->dtype, -1);
    const kn_tensor *origin = at_entry(r, origins, entry);
    return child.has_all ? origin : kn_tensor_where(r->builder, is_entry(r, entry), origin, none);
}

/* Returns NULL if no origins lead to the leaf. */
static const kn_tensor *trace_entry(kn_rewriter *r, const kn_support *leaf, kn_viewpoint at) {
    kn_subscript row = subscript_in(leaf, KN_ENTRY_ROW, at), column = subscript_in(leaf, KN_ENTRY_COLUMN, at);
    if (!kn_follows_entry(row) || !kn_follows_entry(column)) return NULL;
    ancestor from = {at.frame->pattern, .has_all = true};
    ancestor goal = {leaf->pattern, .is_transposed = kn_follows_column(row)};
    const kn_tensor *entry = NULL;
    while (from.pattern != goal.pattern) {
        side which = side_towards(r, from, goal);
        if (which == NO_SIDE) break;
        kn_recipe *recipe = kn_recipe_at(r->analysis, from.pattern);
        recipe->needs_origins[which] = true;
        const kn_tensor *origins = kn_table_of(
            r, from.pattern, which == FIRST_SIDE ? KN_TABLE_FIRST_ORIGINS : KN_TABLE_SECOND_ORIGINS);
        entry = entry ? follow_origins(r, origins, entry, from)
                      : kn_tensor_lay_along(r->builder, origins, 0, at.frame->rank);
        from = parent_of(recipe, from, which);
    }
    return entry;
}

/* Searching */

static const kn_tensor *search_entry(kn_rewriter *r, const kn_support *leaf, kn_viewpoint at) {
    const kn_tensor *row = kn_subscript_value(r, at.frame, subscript_in(leaf, KN_ENTRY_ROW, at));
    const kn_tensor *column = kn_subscript_value(r, at.frame, subscript_in(leaf, KN_ENTRY_COLUMN, at));
    /* A FIND has the shape and the segments that any MAP of the two has, and the same broadcast arguments. */
    const kn_tensor *like = kn_tensor_binary(r->builder, KN_OP_ADD, row, column);
    const kn_tensor *args[] = {kn_table_of(r, leaf->pattern, KN_TABLE_PATTERN), like->args[0], like->args[1]};
    kn_tensor draft = {
        KN_TENSOR_FIND,
        KERNA_INT64,
        like->rank,
        .arg_count = 3,
        .needs_segment = like->needs_segment,
        .shape = like->shape,
        .segments = like->segments,
    };
    return kn_tensor_new(r->builder, &draft, args);
}

/* The number of the leaf's entry at each point, or -1. */
static const kn_tensor *find_entry(kn_rewriter *r, const kn_support *leaf, kn_viewpoint at) {
    kn_recipe_at(r->analysis, leaf->pattern)->needs_canonical = true;
    const kn_tensor *traced = trace_entry(r, leaf, at);
    return traced ? traced : search_entry(r, leaf, at);
}

/* Presence and values */

static bool is_always(const kn_tensor *truth, bool value) {
    return truth->kind == KN_TENSOR_CONSTANT && truth->bits == value;
}

const kn_tensor *kn_is_present(kn_rewriter *r, const kn_support *support, kn_viewpoint at) {
    if (kn_is_leaf(support)) {
        if (is_own_frame(r, support, at)) return kn_tensor_constant(r->builder, KERNA_BOOL, true);
        if (kn_facts_of(r, support->pattern)->entries == 0)
            return kn_tensor_constant(r->builder, KERNA_BOOL, false);
        return is_entry(r, find_entry(r, support, at));
    }
    const kn_tensor *a = kn_is_present(r, support->sides[0], at),
                    *b = kn_is_present(r, support->sides[1], at);
    /* True decides a union, and false an intersection. The opposite leaves it to the other side. */
    bool is_union = support->kind == KN_SUPPORT_UNION, deciding = is_union;
    if (is_always(a, deciding) || is_always(b, !deciding)) return a;
    if (is_always(b, deciding) || is_always(a, !deciding)) return b;
    return kn_tensor_binary(r->builder, is_union ? KN_OP_OR : KN_OP_AND, a, b);
}

const kn_tensor *kn_zero_if_absent(kn_rewriter *r, const kn_tensor *value, const kn_support *support,
                                   kn_viewpoint at) {
    const kn_tensor *present = kn_is_present(r, support, at);
    const kn_tensor *zero = kn_tensor_number(r->builder, value->dtype, (kn_number){0});
    if (present->kind == KN_TENSOR_CONSTANT) return present->bits ? value : zero;
    return kn_tensor_where(r->builder, present, value, zero);
}

const kn_tensor *kn_see_sparse(kn_rewriter *r, const kn_tensor *input, const kn_support *leaf,
                               kn_viewpoint at) {
    const kn_tensor *values = kn_values_of(r, input);
    if (is_own_frame(r, leaf, at)) return kn_tensor_lay_along(r->builder, values, 0, at.frame->rank);
    if (values->shape[0] == 0) return kn_tensor_number(r->builder, input->dtype, (kn_number){0});
    return kn_zero_if_absent(r, at_entry(r, values, find_entry(r, leaf, at)), leaf, at);
}
