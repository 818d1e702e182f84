#include "ir/index_map.h"

#define UNIT(axis)                                                                                           \
    {                                                                                                        \
        1, {                                                                                                 \
            KN_COORDINATE_AXIS, axis                                                                         \
        }                                                                                                    \
    }
#define FOUR_UNITS(axis) UNIT(axis), UNIT((axis) + 1), UNIT((axis) + 2), UNIT((axis) + 3)

/* Most subscripts simply follow an axis. They share these, and so need no memory for their summands. */
static const kn_summand unit_steps[] = {FOUR_UNITS(0),  FOUR_UNITS(4),  FOUR_UNITS(8),
                                        FOUR_UNITS(12), FOUR_UNITS(16), FOUR_UNITS(20),
                                        FOUR_UNITS(24), FOUR_UNITS(28), FOUR_UNITS(32)};
_Static_assert(KN_COUNT(unit_steps) > KN_MAX_RANK,
               "a stage over entries adds an axis of rows, which needs one too");

static bool is_axis(kn_coordinate coordinate) {
    return coordinate.kind == KN_COORDINATE_AXIS;
}

static bool same_coordinate(kn_coordinate a, kn_coordinate b) {
    return a.kind == b.kind && a.number == b.number && a.count == b.count;
}

kn_index_map kn_index_map_new(kn_arena *arena, int rank) {
    return (kn_index_map){KN_NEW(arena, kn_subscript, rank), rank};
}

kn_subscript kn_subscript_along(int axis) {
    return (kn_subscript){.summands = &unit_steps[axis], .summand_count = 1};
}

kn_index_map kn_index_map_identity(kn_arena *arena, int rank) {
    kn_index_map map = kn_index_map_new(arena, rank);
    for (int axis = 0; axis < rank; axis++) map.subscripts[axis] = kn_subscript_along(axis);
    return map;
}

void kn_subscript_add(kn_arena *arena, kn_subscript *subscript, int64_t step, kn_coordinate coordinate) {
    if (step == 0) return;
    if (subscript->summand_count == 0 && step == 1 && is_axis(coordinate)) {
        subscript->summands = &unit_steps[coordinate.number];
        subscript->summand_count = 1;
        return;
    }
    kn_summand *summands = KN_NEW(arena, kn_summand, subscript->summand_count + 1);
    int count = 0;
    KN_EACH_SUMMAND(old, *subscript) {
        if (same_coordinate(old->coordinate, coordinate))
            step += old->step;
        else
            summands[count++] = *old;
    }
    if (step != 0) summands[count++] = (kn_summand){step, coordinate};
    subscript->summands = summands;
    subscript->summand_count = count;
}

/* A map with the same starts and edge rules, and no summands. */
static kn_index_map starts_of(kn_arena *arena, kn_index_map map) {
    kn_index_map result = kn_index_map_new(arena, map.rank);
    for (int axis = 0; axis < map.rank; axis++)
        result.subscripts[axis] =
            (kn_subscript){map.subscripts[axis].start, .edge = map.subscripts[axis].edge};
    return result;
}

kn_index_map kn_index_map_copy(kn_arena *arena, kn_index_map map) {
    kn_index_map copy = starts_of(arena, map);
    for (int axis = 0; axis < map.rank; axis++) {
        KN_EACH_SUMMAND(summand, map.subscripts[axis])
            kn_subscript_add(arena, &copy.subscripts[axis], summand->step, summand->coordinate);
    }
    return copy;
}

static void refuse_edge_rule(kn_subscript subscript, const char *action) {
    if (subscript.edge != KN_EDGE_NONE)
        kn_raise(KERNA_ERROR_UNSUPPORTED, "an index map that has an edge rule cannot %s", action);
}

/* Adds factor * addend. */
static void add_multiple(kn_arena *arena, kn_subscript *subscript, int64_t factor, kn_subscript addend) {
    subscript->start += factor * addend.start;
    KN_EACH_SUMMAND(summand, addend)
        kn_subscript_add(arena, subscript, factor * summand->step, summand->coordinate);
}

kn_index_map kn_index_map_compose(kn_arena *arena, kn_index_map inner, kn_index_map outer) {
    for (int axis = 0; axis < outer.rank; axis++)
        refuse_edge_rule(outer.subscripts[axis], "be composed with the map beneath it");
    kn_index_map result = starts_of(arena, inner);
    for (int axis = 0; axis < inner.rank; axis++) {
        kn_subscript *subscript = &result.subscripts[axis];
        KN_EACH_SUMMAND(summand, inner.subscripts[axis]) {
            if (is_axis(summand->coordinate))
                add_multiple(arena, subscript, summand->step, outer.subscripts[summand->coordinate.number]);
            else
                kn_subscript_add(arena, subscript, summand->step, summand->coordinate);
        }
    }
    return result;
}

kn_index_map kn_index_map_replace_indices(kn_arena *arena, kn_index_map map,
                                          const kn_coordinate *replacements) {
    kn_index_map result = starts_of(arena, map);
    for (int axis = 0; axis < map.rank; axis++) {
        KN_EACH_SUMMAND(summand, map.subscripts[axis]) {
            kn_coordinate coordinate = summand->coordinate;
            if (coordinate.kind == KN_COORDINATE_INDEX) coordinate = replacements[coordinate.number];
            kn_subscript_add(arena, &result.subscripts[axis], summand->step, coordinate);
        }
    }
    return result;
}

kn_index_map kn_index_map_without_axes(kn_arena *arena, kn_index_map map, uint64_t axes) {
    if (!axes) return map;
    kn_index_map result = starts_of(arena, map);
    for (int axis = 0; axis < map.rank; axis++) {
        KN_EACH_SUMMAND(summand, map.subscripts[axis]) {
            bool is_dropped = is_axis(summand->coordinate) && (axes >> summand->coordinate.number & 1);
            if (!is_dropped)
                kn_subscript_add(arena, &result.subscripts[axis], summand->step, summand->coordinate);
        }
    }
    return result;
}

/* sum + a * b. It may wrap, since the stride of an empty array, or along an axis of extent 1, can be any
 * number. No element is ever reached by such a result. */
static int64_t add_product(int64_t sum, int64_t a, int64_t b) {
    return (int64_t)((uint64_t)sum + (uint64_t)a * (uint64_t)b);
}

kn_displacement kn_index_map_onto_strides(kn_arena *arena, kn_index_map map, const int64_t *source_strides,
                                          int64_t *strides) {
    kn_displacement result = {0};
    for (int axis = 0; axis < map.rank; axis++) {
        kn_subscript subscript = map.subscripts[axis];
        refuse_edge_rule(subscript, "become strides");
        result.offset = add_product(result.offset, subscript.start, source_strides[axis]);
        KN_EACH_SUMMAND(summand, subscript) {
            kn_coordinate coordinate = summand->coordinate;
            int64_t stride = add_product(0, summand->step, source_strides[axis]);
            if (is_axis(coordinate))
                strides[coordinate.number] = add_product(strides[coordinate.number], 1, stride);
            else
                KN_PUSH(arena, result.others, (kn_summand){stride, coordinate});
        }
    }
    return result;
}

static bool same_subscript(kn_subscript a, kn_subscript b) {
    if (a.start != b.start || a.edge != b.edge || a.summand_count != b.summand_count) return false;
    for (int i = 0; i < a.summand_count; i++) {
        if (a.summands[i].step != b.summands[i].step ||
            !same_coordinate(a.summands[i].coordinate, b.summands[i].coordinate))
            return false;
    }
    return true;
}

bool kn_index_map_equal(kn_index_map a, kn_index_map b) {
    if (a.rank != b.rank) return false;
    for (int axis = 0; axis < a.rank; axis++)
        if (!same_subscript(a.subscripts[axis], b.subscripts[axis])) return false;
    return true;
}

kn_hash kn_index_map_hash(kn_index_map map) {
    struct {
        kn_hash so_far;
        int64_t start, edge;
        kn_summand summand;
    } link = {0};
    for (int axis = 0; axis < map.rank; axis++) {
        kn_subscript subscript = map.subscripts[axis];
        link.start = subscript.start;
        link.edge = subscript.edge;
        for (int i = 0; i < KN_MAX(subscript.summand_count, 1); i++) {
            link.summand = subscript.summand_count ? subscript.summands[i] : (kn_summand){0};
            link.so_far = kn_hash_bytes(&link, sizeof link);
        }
    }
    return link.so_far;
}

bool kn_index_map_has_edge_rule(kn_index_map map) {
    for (int axis = 0; axis < map.rank; axis++)
        if (map.subscripts[axis].edge != KN_EDGE_NONE) return true;
    return false;
}

/* One bit for each kind of coordinate that a map uses. */
static unsigned coordinate_kinds(kn_index_map map) {
    unsigned kinds = 0;
    for (int axis = 0; axis < map.rank; axis++) {
        KN_EACH_SUMMAND(summand, map.subscripts[axis]) kinds |= 1U << summand->coordinate.kind;
    }
    return kinds;
}

bool kn_index_map_uses(kn_index_map map, kn_coordinate_kind kind) {
    return coordinate_kinds(map) >> kind & 1;
}

bool kn_index_map_is_affine(kn_index_map map) {
    return !(coordinate_kinds(map) & ~(1U << KN_COORDINATE_AXIS));
}

bool kn_is_shifted_axis(kn_subscript subscript, int axis, int64_t start) {
    return subscript.start == start && subscript.summand_count == 1 && subscript.edge == KN_EDGE_NONE &&
           kn_followed_axis(subscript) == axis && kn_sole_summand(subscript).step == 1;
}

bool kn_index_map_has_window(kn_index_map map) {
    for (int axis = 0; axis < map.rank; axis++)
        if (map.subscripts[axis].summand_count > 1) return true;
    return false;
}

static int64_t step_of(kn_subscript subscript, int axis) {
    KN_EACH_SUMMAND(summand, subscript)
        if (is_axis(summand->coordinate) && summand->coordinate.number == axis) return summand->step;
    return 0;
}

int kn_source_axis(kn_index_map map, int axis) {
    for (int source_axis = 0; source_axis < map.rank; source_axis++)
        if (step_of(map.subscripts[source_axis], axis)) return source_axis;
    return KN_NO_AXIS;
}

int64_t kn_step_along(kn_index_map map, int axis) {
    int source_axis = kn_source_axis(map, axis);
    return source_axis == KN_NO_AXIS ? 0 : step_of(map.subscripts[source_axis], axis);
}

bool kn_runs_along_diagonal(kn_index_map map, int axis) {
    int followers = 0;
    for (int source_axis = 0; source_axis < map.rank; source_axis++)
        followers += step_of(map.subscripts[source_axis], axis) != 0;
    return followers > 1;
}
