/* Random index maps, against what it means to apply them to a point. */
#include "ir/index_map.h"
#include "support/suite.h"

enum { MOST_AXES = 4, INDICES = 2, ROUNDS = 2000 };

/* The values of all coordinates at one point */
typedef struct point {
    int64_t axes[MOST_AXES], indices[INDICES], segment, task;
} point;

static int64_t value_of(kn_coordinate coordinate, const point *at) {
    switch (coordinate.kind) {
    case KN_COORDINATE_AXIS: return at->axes[coordinate.number];
    case KN_COORDINATE_INDEX: return at->indices[coordinate.number];
    case KN_COORDINATE_SEGMENT: return at->segment;
    default: return at->task;
    }
}

/* The point with the source's indices for its axes. */
static point apply(kn_index_map map, point at) {
    point seen = at;
    for (int axis = 0; axis < map.rank; axis++) {
        seen.axes[axis] = map.subscripts[axis].start;
        KN_EACH_SUMMAND(summand, map.subscripts[axis]) {
            ck_assert_int_ne(summand->step, 0);
            seen.axes[axis] += summand->step * value_of(summand->coordinate, &at);
        }
    }
    return seen;
}

static int64_t small(uint64_t *seed) {
    return test_random_between(seed, -3, 3);
}

static point random_point(uint64_t *seed) {
    point at = {.segment = small(seed), .task = small(seed)};
    for (int axis = 0; axis < MOST_AXES; axis++) at.axes[axis] = small(seed);
    for (int i = 0; i < INDICES; i++) at.indices[i] = small(seed);
    return at;
}

static kn_coordinate random_coordinate(uint64_t *seed, int reader_rank) {
    int choice = (int)test_random_between(seed, 0, 9);
    if (choice < INDICES) return kn_index_coordinate(choice, 7);
    if (choice == INDICES) return (kn_coordinate){KN_COORDINATE_SEGMENT};
    if (choice == INDICES + 1) return (kn_coordinate){KN_COORDINATE_TASK};
    return kn_axis_coordinate((int)test_random_between(seed, 0, reader_rank - 1));
}

static kn_index_map random_map(kn_arena *arena, uint64_t *seed, int reader_rank) {
    kn_index_map map = kn_index_map_new(arena, (int)test_random_between(seed, 1, MOST_AXES));
    for (int axis = 0; axis < map.rank; axis++) {
        map.subscripts[axis].start = small(seed);
        for (int64_t i = test_random_between(seed, 0, 3); i > 0; i--) {
            int64_t step = small(seed);
            kn_subscript_add(arena, &map.subscripts[axis], step, random_coordinate(seed, reader_rank));
        }
    }
    return map;
}

static void assert_same_element(point a, point b, int rank) {
    for (int axis = 0; axis < rank; axis++) ck_assert_int_eq(a.axes[axis], b.axes[axis]);
}

START_TEST(composing_is_applying_one_after_the_other) {
    kn_arena arena = {0};
    for (uint64_t round = 0, seed = 1; round < ROUNDS; round++) {
        kn_index_map outer = random_map(&arena, &seed, MOST_AXES),
                     inner = random_map(&arena, &seed, outer.rank);
        point at = random_point(&seed);
        assert_same_element(apply(kn_index_map_compose(&arena, inner, outer), at),
                            apply(inner, apply(outer, at)), inner.rank);
    }
    kn_arena_free(&arena);
}

START_TEST(strides_lead_to_the_same_element) {
    kn_arena arena = {0};
    for (uint64_t round = 0, seed = 2; round < ROUNDS; round++) {
        kn_index_map map = random_map(&arena, &seed, MOST_AXES);
        point at = random_point(&seed), source_strides = random_point(&seed), seen = apply(map, at);
        int64_t strides[MOST_AXES] = {0}, expected = 0;
        kn_displacement moved = kn_index_map_onto_strides(&arena, map, source_strides.axes, strides);
        int64_t address = moved.offset;
        for (int axis = 0; axis < MOST_AXES; axis++) address += strides[axis] * at.axes[axis];
        for (size_t i = 0; i < moved.others.count; i++)
            address += moved.others.items[i].step * value_of(moved.others.items[i].coordinate, &at);
        for (int axis = 0; axis < map.rank; axis++) expected += source_strides.axes[axis] * seen.axes[axis];
        ck_assert_int_eq(address, expected);
    }
    kn_arena_free(&arena);
}

START_TEST(coordinates_can_be_replaced_or_dropped) {
    kn_arena arena = {0};
    const kn_coordinate replacements[INDICES] = {kn_axis_coordinate(1), kn_index_coordinate(0, 7)};
    for (uint64_t round = 0, seed = 3; round < ROUNDS; round++) {
        kn_index_map map = random_map(&arena, &seed, MOST_AXES);
        point at = random_point(&seed), replaced = at, dropped = at;
        replaced.indices[0] = at.axes[1];
        replaced.indices[1] = at.indices[0];
        assert_same_element(apply(kn_index_map_replace_indices(&arena, map, replacements), at),
                            apply(map, replaced), map.rank);
        dropped.axes[0] = dropped.axes[2] = 0;
        assert_same_element(apply(kn_index_map_without_axes(&arena, map, 1 << 0 | 1 << 2), at),
                            apply(map, dropped), map.rank);
    }
    kn_arena_free(&arena);
}

START_TEST(only_equal_maps_hash_alike) {
    kn_arena arena = {0};
    for (uint64_t round = 0, seed = 4; round < ROUNDS; round++) {
        kn_index_map map = random_map(&arena, &seed, MOST_AXES), copy = kn_index_map_copy(&arena, map);
        ck_assert(kn_index_map_equal(map, copy));
        ck_assert(kn_hash_equal(kn_index_map_hash(map), kn_index_map_hash(copy)));
        kn_subscript *changed = &copy.subscripts[test_random_between(&seed, 0, map.rank - 1)];
        if (round % 3 == 0) changed->start++;
        if (round % 3 == 1) changed->edge = KN_EDGE_WRAP;
        if (round % 3 == 2) kn_subscript_add(&arena, changed, 1, random_coordinate(&seed, MOST_AXES));
        ck_assert(!kn_index_map_equal(map, copy));
        ck_assert(!kn_hash_equal(kn_index_map_hash(map), kn_index_map_hash(copy)));
    }
    kn_arena_free(&arena);
}

typedef struct edge_case {
    kn_arena arena;
    kn_index_map inner, outer, composed;
} edge_case;

static void compose(void *argument) {
    edge_case *c = argument;
    c->composed = kn_index_map_compose(&c->arena, c->inner, c->outer);
}

static void take_strides(void *argument) {
    edge_case *c = argument;
    kn_index_map_onto_strides(&c->arena, c->composed, (int64_t[]){4}, (int64_t[]){0});
}

/* A slice of a rolled vector is still rolled, but a rolled slice wraps at other places than its source. */
START_TEST(edge_rules_are_kept_or_refused) {
    edge_case c = {0};
    kn_index_map rolled = kn_index_map_identity(&c.arena, 1), sliced = kn_index_map_identity(&c.arena, 1);
    rolled.subscripts[0].start = -2;
    rolled.subscripts[0].edge = KN_EDGE_WRAP;
    sliced.subscripts[0].start = 5;
    c.inner = rolled;
    c.outer = sliced;
    ck_assert_int_eq(kn_try(compose, &c), KERNA_OK);
    ck_assert_int_eq(c.composed.subscripts[0].start, 3);
    ck_assert_int_eq(c.composed.subscripts[0].edge, KN_EDGE_WRAP);
    ck_assert_int_eq(kn_try(take_strides, &c), KERNA_ERROR_UNSUPPORTED);
    c.inner = sliced;
    c.outer = rolled;
    ck_assert_int_eq(kn_try(compose, &c), KERNA_ERROR_UNSUPPORTED);
    kn_arena_free(&c.arena);
}

Suite *test_suite(void) {
    TCase *tests = tcase_create("index maps");
    tcase_add_test(tests, composing_is_applying_one_after_the_other);
    tcase_add_test(tests, strides_lead_to_the_same_element);
    tcase_add_test(tests, coordinates_can_be_replaced_or_dropped);
    tcase_add_test(tests, only_equal_maps_hash_alike);
    tcase_add_test(tests, edge_rules_are_kept_or_refused);
    return test_suite_of("index maps", tests);
}
