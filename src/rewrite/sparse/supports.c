/* Supports as formulas over patterns, which are kept simple: no union or intersection repeats a part. */
#include "rewrite/sparse/analysis.h"
#include "rewrite/sparse/recipes.h"

/* The one object that equals the draft. */
static const kn_support *intern(kn_sparse_analysis *analysis, kn_support draft) {
    kn_arena *scratch = analysis->builder->scratch;
    int64_t key[] = {draft.kind,    (int64_t)draft.pattern,   draft.axes[0],
                     draft.axes[1], (intptr_t)draft.sides[0], (intptr_t)draft.sides[1]};
    size_t *known = kn_map_at(scratch, &analysis->supports, key, sizeof key);
    if (!*known) *known = (uintptr_t)KN_COPY(scratch, &draft, 1);
    return (const kn_support *)*known;
}

const kn_support *kn_pattern_support(kn_sparse_analysis *analysis, size_t pattern, int row_axis) {
    return intern(analysis,
                  (kn_support){KN_SUPPORT_PATTERN, 1, pattern, {row_axis, kn_other_axis(row_axis)}});
}

/* Whether `whole` is `part`, or is made by joining it to others by `kind`. */
static bool has_part(const kn_support *whole, kn_support_kind kind, const kn_support *part) {
    if (whole == part) return true;
    return whole->kind == kind &&
           (has_part(whole->sides[0], kind, part) || has_part(whole->sides[1], kind, part));
}

/* `a or b` and c give `a or (b or c)`. The first part stays at the top because, in a running total, it is the
 * largest. It is then merged only once. */
static const kn_support *append(kn_sparse_analysis *analysis, kn_support_kind kind, const kn_support *whole,
                                const kn_support *part) {
    if (whole->kind == kind) {
        part = append(analysis, kind, whole->sides[1], part);
        whole = whole->sides[0];
    }
    return intern(analysis,
                  (kn_support){kind, whole->pattern_count + part->pattern_count, .sides = {whole, part}});
}

const kn_support *kn_join_supports(kn_sparse_analysis *analysis, kn_support_kind kind, const kn_support *a,
                                   const kn_support *b) {
    if (!a || !b) return a ? a : b;
    /* (x or y) or x is x or y. */
    if (has_part(a, kind, b)) return a;
    if (has_part(b, kind, a)) return b;
    /* x or (x and y) is x. */
    kn_support_kind dual = kind == KN_SUPPORT_UNION ? KN_SUPPORT_INTERSECTION : KN_SUPPORT_UNION;
    if (has_part(b, dual, a)) return a;
    if (has_part(a, dual, b)) return b;
    if (b->kind != kind) return append(analysis, kind, a, b);
    return kn_join_supports(analysis, kind, kn_join_supports(analysis, kind, a, b->sides[0]), b->sides[1]);
}

/* The view's axis that shows all of one of its source's, in order; or KN_NO_AXIS. */
static int axis_showing_whole(const kn_tensor *view, int source_axis) {
    kn_subscript subscript = view->map->subscripts[source_axis];
    int64_t extent = view->args[0]->shape[source_axis];
    int axis = kn_followed_axis(subscript);
    if (axis == KN_NO_AXIS || view->shape[axis] != extent) return KN_NO_AXIS;
    return extent <= 1 || kn_sole_summand(subscript).step == 1 ? axis : KN_NO_AXIS;
}

const kn_support *kn_view_support(kn_sparse_analysis *analysis, const kn_tensor *view,
                                  const kn_support *support) {
    kn_support seen = *support;
    for (int i = 0; i < 2; i++) {
        if (!kn_is_leaf(support)) {
            seen.sides[i] = kn_view_support(analysis, view, support->sides[i]);
            if (!seen.sides[i]) return NULL;
        } else if (support->axes[i] != KN_NO_AXIS) {
            seen.axes[i] = axis_showing_whole(view, support->axes[i]);
            if (seen.axes[i] == KN_NO_AXIS && view->args[0]->shape[support->axes[i]] != 1) return NULL;
        }
    }
    return intern(analysis, seen);
}

static void add_to_cover(kn_cover *cover, const kn_support *support) {
    if (!kn_is_leaf(support)) {
        add_to_cover(cover, support->sides[0]);
        if (support->kind == KN_SUPPORT_UNION) add_to_cover(cover, support->sides[1]);
        return;
    }
    for (int i = 0; i < cover->count; i++)
        if (cover->leaves[i] == support) return;
    cover->leaves[cover->count++] = support;
}

kn_cover kn_cover_of(kn_sparse_analysis *analysis, const kn_support *support) {
    kn_cover cover = {KN_NEW(analysis->builder->scratch, const kn_support *, support->pattern_count)};
    add_to_cover(&cover, support);
    return cover;
}

static const char *side_text(kn_sparse_analysis *analysis, const kn_support *whole, int side) {
    const kn_support *part = whole->sides[side];
    const char *text = kn_support_text(analysis, part);
    bool needs_brackets = !kn_is_leaf(part) && part->kind != whole->kind;
    return needs_brackets ? kn_arena_format(analysis->builder->scratch, "(%s)", text) : text;
}

const char *kn_support_text(kn_sparse_analysis *analysis, const kn_support *support) {
    if (kn_is_leaf(support)) return kn_pattern_name(analysis, support->pattern);
    return kn_arena_format(analysis->builder->scratch, "%s %s %s", side_text(analysis, support, 0),
                           support->kind == KN_SUPPORT_UNION ? "or" : "and", side_text(analysis, support, 1));
}
