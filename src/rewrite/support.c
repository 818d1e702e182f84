#include "rewrite/recipes.h"
#include "rewrite/sparsity.h"

static const kn_support *intern(kn_lowerer *lowerer, kn_support draft) {
    int64_t key[] = {draft.kind,    (int64_t)draft.pattern,   draft.axes[0],
                     draft.axes[1], (intptr_t)draft.sides[0], (intptr_t)draft.sides[1]};
    size_t *known = kn_map_at(lowerer->arena, &lowerer->support_numbers, key, sizeof key);
    if (!*known) *known = (uintptr_t)KN_COPY(lowerer->arena, &draft, 1);
    return (const kn_support *)*known;
}

const kn_support *kn_pattern_support(kn_lowerer *lowerer, size_t pattern, int row_axis) {
    return intern(lowerer, (kn_support){KN_RECIPE_INPUT, 1, pattern, {row_axis, !row_axis}});
}

/* Whether joining `part` to `whole` by `kind` would change nothing. */
static bool has_part(const kn_support *whole, kn_recipe_kind kind, const kn_support *part) {
    return whole == part || (whole->kind == kind && (has_part(whole->sides[0], kind, part) ||
                                                     has_part(whole->sides[1], kind, part)));
}

/* The first part stays at the top. In a running total it is the largest, and so is merged only once. */
static const kn_support *append(kn_lowerer *lowerer, kn_recipe_kind kind, const kn_support *whole,
                                const kn_support *part) {
    if (whole->kind == kind) {
        part = append(lowerer, kind, whole->sides[1], part);
        whole = whole->sides[0];
    }
    return intern(lowerer,
                  (kn_support){kind, whole->pattern_count + part->pattern_count, .sides = {whole, part}});
}

const kn_support *kn_join_supports(kn_lowerer *lowerer, kn_recipe_kind kind, const kn_support *a,
                                   const kn_support *b) {
    if (!a || !b) return a ? a : b;
    if (has_part(a, kind, b)) return a;
    if (has_part(b, kind, a)) return b;
    kn_recipe_kind other = kind == KN_RECIPE_UNION ? KN_RECIPE_INTERSECTION : KN_RECIPE_UNION;
    if (has_part(b, other, a)) return a;
    if (has_part(a, other, b)) return b;
    if (b->kind == kind)
        return kn_join_supports(lowerer, kind, kn_join_supports(lowerer, kind, a, b->sides[0]), b->sides[1]);
    return append(lowerer, kind, a, b);
}

int kn_axis_in_view(const kn_tensor *view, int axis) {
    for (int i = 0; i < view->rank; i++) {
        if (view->view.axes[i].step && view->view.axes[i].axis == axis) return i;
    }
    return KN_NO_AXIS;
}

const kn_support *kn_view_support(kn_lowerer *lowerer, const kn_tensor *view, const kn_support *support) {
    kn_support seen = *support;
    for (int i = 0; i < 2; i++) {
        if (support->kind != KN_RECIPE_INPUT) {
            if (!(seen.sides[i] = kn_view_support(lowerer, view, support->sides[i]))) return NULL;
        } else if (support->axes[i] != KN_NO_AXIS) {
            int64_t extent = view->args[0]->shape[support->axes[i]];
            int axis = kn_axis_in_view(view, support->axes[i]);
            bool is_whole = axis != KN_NO_AXIS && view->shape[axis] == extent &&
                            (extent <= 1 || view->view.axes[axis].step == 1);
            if (!is_whole && extent != 1) return NULL;
            seen.axes[i] = is_whole ? axis : KN_NO_AXIS;
        }
    }
    return intern(lowerer, seen);
}

static const char *side_text(kn_lowerer *lowerer, const kn_support *whole, int side) {
    const kn_support *part = whole->sides[side];
    bool is_plain = part->kind == KN_RECIPE_INPUT || part->kind == whole->kind;
    return kn_arena_format(lowerer->arena, is_plain ? "%s" : "(%s)", kn_support_text(lowerer, part));
}

const char *kn_support_text(kn_lowerer *lowerer, const kn_support *support) {
    if (support->kind == KN_RECIPE_INPUT) return kn_pattern_name(lowerer, support->pattern);
    return kn_arena_format(lowerer->arena, "%s %s %s", side_text(lowerer, support, 0),
                           support->kind == KN_RECIPE_UNION ? "or" : "and", side_text(lowerer, support, 1));
}
