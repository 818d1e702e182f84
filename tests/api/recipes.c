#include "tests/api/recipes.h"

#include "tests/api/fixture.h"

kerna_dtype random_dtype(test_case *self) {
    return case_random(self, 0, 2) ? (kerna_dtype)case_random(self, KERNA_BOOL, KERNA_FLOAT64)
                                   : KERNA_FLOAT32;
}

static int rank_of(const test_case *self, node x) {
    return x == NO_NODE ? 0 : self->values[x].shape.rank;
}

static bool toss(test_case *self) {
    return case_random(self, 0, 1);
}

/* At least one axis, if there is one. */
static uint32_t random_axes(test_case *self, node x) {
    int rank = rank_of(self, x);
    return rank == 0 ? 0 : (uint32_t)case_random(self, 1, (INT64_C(1) << rank) - 1);
}

static node any_reduction(test_case *self, node x, uint32_t axes, bool keepdims) {
    reduction kind = toss(self) ? SUM : (reduction)case_random(self, 0, REDUCTION_COUNT - 1);
    return case_reduce(self, kind, x, axes, keepdims);
}

static node random_reduction(test_case *self, node x) {
    uint32_t axes = random_axes(self, x);
    return any_reduction(self, x, axes, toss(self));
}

static node as_float(test_case *self, node x) {
    return facts_of(self->values[x].dtype)->digits >= 24 ? x : case_cast(self, x, KERNA_FLOAT32);
}

/* Combines `x` with a new input that lacks these axes. */
static node with_input(test_case *self, node x, uint32_t lacked) {
    static const operation operations[] = {ADD, SUBTRACT, MULTIPLY, MAXIMUM};
    if (x == NO_NODE) return NO_NODE;
    shape extents = self->values[x].shape;
    kerna_dtype dtype = self->values[x].dtype;
    for (int axis = 0; axis < extents.rank; axis++)
        if (lacked >> axis & 1) extents.extents[axis] = 1;
    node other = case_input(self, case_random(self, 0, 3) ? dtype : random_dtype(self), &extents);
    return case_map(self, dtype == KERNA_BOOL ? MAXIMUM : operations[case_random(self, 0, 3)], x, other);
}

static void same_shapes(test_case *self, node x) {
    node y = with_input(self, x, 0);
    case_output(self, y);
    if (toss(self)) case_output(self, case_map(self, LESS, x, y));
}

static void broadcasts(test_case *self, node x) {
    node y = with_input(self, x, random_axes(self, x));
    case_output(self, toss(self) ? y : with_input(self, y, random_axes(self, x)));
}

static void one_reduction(test_case *self, node x) {
    case_output(self, random_reduction(self, x));
}

static void reduction_of_a_broadcast(test_case *self, node x) {
    node reduced = random_reduction(self, with_input(self, x, random_axes(self, x)));
    case_output(self, toss(self) ? reduced : with_input(self, reduced, 0));
}

static void sibling_reductions(test_case *self, node x) {
    uint32_t axes = random_axes(self, x);
    for (int i = 0; i < 3; i++) case_output(self, any_reduction(self, x, axes, false));
    if (toss(self)) case_output(self, toss(self) ? random_reduction(self, x) : with_input(self, x, axes));
}

static void softmax(test_case *self, node x) {
    uint32_t axes = random_axes(self, x);
    x = as_float(self, x);
    node shifted = case_map(self, SUBTRACT, x, case_reduce(self, MAX, x, axes, true));
    node e = case_map(self, EXP, shifted, shifted);
    case_output(self, case_map(self, DIVIDE, e, case_reduce(self, SUM, e, axes, true)));
}

static void normalization(test_case *self, node x) {
    uint32_t axes = random_axes(self, x);
    x = as_float(self, x);
    node centred = case_map(self, SUBTRACT, x, case_reduce(self, MEAN, x, axes, true));
    node variance = case_reduce(self, MEAN, case_map(self, MULTIPLY, centred, centred), axes, true);
    case_output(self, with_input(self, case_map(self, MULTIPLY, centred, variance), ~axes));
    if (toss(self)) case_output(self, variance);
}

/* As in a search for the nearest centroid: a new axis, then one reduction inside another. */
static void nested_reductions(test_case *self, node x) {
    int rank = rank_of(self, x);
    int64_t room = 1000000 / (element_count(&self->values[x].shape) + 1);
    int axis = (int)case_random(self, 0, rank);
    node wide = room < 2 ? NO_NODE : case_expand(self, x, axis);
    if (wide != NO_NODE) {
        shape extents = self->values[wide].shape;
        for (int i = 0; i < axis; i++) extents.extents[i] = 1;
        extents.extents[axis] = case_random(self, 2, room < 40 ? room : 40);
        node difference = case_map(self, SUBTRACT, wide, case_input(self, self->values[x].dtype, &extents));
        x = case_map(self, MULTIPLY, difference, difference);
    }
    node inner = case_reduce(self, SUM, x, UINT32_C(1) << (rank_of(self, x) + 31) % 32, false);
    case_output(self, random_reduction(self, inner));
}

static node random_view(test_case *self, node x) {
    static const int steps[] = {-1, -1, 2, -3};
    int rank = rank_of(self, x);
    int order[KERNA_MAX_RANK];
    random_order(&self->seed, rank, order);
    if (rank == 0 || toss(self)) return case_transpose(self, x, order);
    return case_step(self, x, order[0], steps[case_random(self, 0, 3)]);
}

static node random_step(test_case *self, node x) {
    node earlier = (node)case_random(self, 0, self->count - 1);
    operation op = (operation)case_random(self, 0, OPERATION_COUNT - 1);
    switch (case_random(self, 0, 6)) {
    case 0: return random_view(self, x);
    case 1: return case_cast(self, x, random_dtype(self));
    case 2: return with_input(self, x, random_axes(self, x));
    case 3: return random_reduction(self, x);
    case 4: return case_map(self, ADD, x, any_reduction(self, x, random_axes(self, x), true));
    default: return case_map(self, op, x, op < ADD ? x : earlier);
    }
}

static void random_steps(test_case *self, node x) {
    for (int attempt = 0; attempt < 7; attempt++) {
        node next = random_step(self, x);
        if (next == NO_NODE) continue;
        if (case_random(self, 0, 5) == 0) case_output(self, x);
        x = next;
    }
    case_output(self, x);
}

recipe *const recipes[] = {
    same_shapes,   broadcasts,        one_reduction, reduction_of_a_broadcast, sibling_reductions, softmax,
    normalization, nested_reductions, random_steps,
};
const int recipe_count = (int)COUNT_OF(recipes);
