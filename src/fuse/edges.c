/* Reads a padded tensor. An edge rule is made of *legs*, on each of which the source's subscript is a line:
 * for a wrap round 10 elements, i + 10 below 0, i up to 9, and i - 10 beyond. A stage whose points all fall
 * on one leg reads the source as a view would, and pays nothing. Any other works the rule out at each point,
 * and gathers. It also notes which of its points fall on one leg, so that cells.c can give those a stage of
 * their own. */
#include "fuse/statements.h"
#include "support/integers.h"

#include <stdlib.h>

/* Both ends belong to it. */
typedef struct interval {
    int64_t low, high;
} interval;

/* Within `span`, the subscript p leads to the element sign * p + offset, or to a zero. */
typedef struct leg {
    interval span;
    int64_t sign, offset;
    bool is_zero;
} leg;

static int64_t floor_divide(int64_t a, int64_t b) {
    return a / b - (a % b < 0);
}

static leg leg_at(kn_edge edge, int64_t extent, int64_t place) {
    const int64_t far = INT64_C(1) << 62;
    if (edge == KN_EDGE_CLAMP || edge == KN_EDGE_FILL) {
        bool is_zero = edge == KN_EDGE_FILL;
        if (place < 0) return (leg){{-far, -is_zero}, .is_zero = is_zero};
        if (place >= extent) return (leg){{extent - !is_zero, far}, 0, extent - 1, is_zero};
        return (leg){{0, extent - 1}, 1};
    }
    if (extent == 1) return (leg){{-far, far}};
    int64_t length = edge == KN_EDGE_REFLECT ? extent - 1 : extent;
    int64_t number = floor_divide(place, length), first = number * length;
    interval span = {first, first + extent - 1};
    return edge == KN_EDGE_WRAP || number % 2 == 0 ? (leg){span, 1, -first} : (leg){span, -1, span.high};
}

static int64_t reach_of(const kn_stage *stage, const kn_summand *summand) {
    kn_coordinate coordinate = summand->coordinate;
    if (coordinate.kind == KN_COORDINATE_SEGMENT) coordinate = kn_axis_coordinate(KN_ROWS_AXIS);
    int64_t count =
        coordinate.kind == KN_COORDINATE_AXIS ? stage->axes[coordinate.number].extent : coordinate.count;
    return summand->step * (count - 1);
}

/* Of a subscript without the summand `left_out`, which may be NULL. */
static interval range_of(const kn_stage *stage, kn_subscript subscript, const kn_summand *left_out) {
    interval range = {subscript.start, subscript.start};
    KN_EACH_SUMMAND(summand, subscript) {
        if (summand == left_out) continue;
        range.low += KN_MIN(reach_of(stage, summand), 0);
        range.high += KN_MAX(reach_of(stage, summand), 0);
    }
    return range;
}

/* Keeps the points at which the subscript stays in `span`, along the axis that moves it furthest. */
static void narrow_interior(kn_stage_writer *w, kn_subscript subscript, interval span) {
    const kn_summand *main = subscript.summands;
    KN_EACH_SUMMAND(summand, subscript) {
        if (llabs(reach_of(w->stage, summand)) > llabs(reach_of(w->stage, main))) main = summand;
    }
    if (main->coordinate.kind != KN_COORDINATE_AXIS) return;
    interval others = range_of(w->stage, subscript, main);
    interval room = {span.low - others.low, span.high - others.high};
    if (main->step < 0) room = (interval){-room.high, -room.low};
    kn_stretch *interior = &w->interior[main->coordinate.number];
    int64_t end = KN_MIN(interior->start + interior->count, floor_divide(room.high, llabs(main->step)) + 1);
    interior->start = KN_MAX(interior->start, -floor_divide(-room.low, llabs(main->step)));
    interior->count = KN_MAX(end - interior->start, 0);
}

static int subtracted_from(kn_stage_writer *w, int64_t value, int term) {
    return kn_int64_term(w, KN_OP_SUBTRACT, kn_parameter_term(w, value), term);
}

static int choice_term(kn_stage_writer *w, kerna_dtype dtype, int condition, int yes, int no) {
    return kn_add_term(w->fusion, w->stage,
                       (kn_term){KN_TERM_OPERATION, dtype, KN_OP_WHERE, {condition, yes, no}});
}

static int comparison_term(kn_stage_writer *w, kn_op op, int a, int b) {
    return kn_add_term(w->fusion, w->stage, (kn_term){KN_TERM_OPERATION, KERNA_BOOL, op, {a, b}});
}

static int zero_term(kn_stage_writer *w, kerna_dtype dtype) {
    return kn_add_term(w->fusion, w->stage, (kn_term){KN_TERM_CONSTANT, dtype});
}

/* A place that may lie in `range`, brought into the first period. Within a period of that, it needs no
 * division. */
static int wrapped(kn_stage_writer *w, int place, interval range, int64_t period) {
    if (range.low < -period || range.high >= 2 * period)
        return kn_with_parameter(w, KN_OP_REMAINDER, place, period);
    if (range.low < 0) {
        int is_below = comparison_term(w, KN_OP_LESS, place, zero_term(w, KERNA_INT64));
        place = choice_term(w, KERNA_INT64, is_below, kn_with_parameter(w, KN_OP_ADD, place, period), place);
    }
    if (range.high < period) return place;
    int is_inside = comparison_term(w, KN_OP_LESS, place, kn_parameter_term(w, period));
    return choice_term(w, KERNA_INT64, is_inside, place, kn_with_parameter(w, KN_OP_SUBTRACT, place, period));
}

/* The element that a place leads to. For a fill, the nearest one. */
static int element_term(kn_stage_writer *w, kn_edge edge, int place, interval range, int64_t extent) {
    if (edge == KN_EDGE_CLAMP || edge == KN_EDGE_FILL) {
        place = kn_int64_term(w, KN_OP_MAXIMUM, place, zero_term(w, KERNA_INT64));
        return kn_with_parameter(w, KN_OP_MINIMUM, place, extent - 1);
    }
    if (edge == KN_EDGE_WRAP) return wrapped(w, place, range, extent);
    int64_t period = edge == KN_EDGE_REFLECT ? 2 * (extent - 1) : 2 * extent;
    place = wrapped(w, place, range, period);
    return kn_int64_term(w, KN_OP_MINIMUM, place,
                         subtracted_from(w, period - (edge == KN_EDGE_SYMMETRIC), place));
}

static kn_subscript along_leg(kn_arena *arena, kn_subscript subscript, leg own) {
    kn_subscript result = {own.sign * subscript.start + own.offset};
    KN_EACH_SUMMAND(summand, subscript)
        kn_subscript_add(arena, &result, own.sign * summand->step, summand->coordinate);
    return result;
}

int kn_padded_term(kn_stage_writer *w, const kn_tensor *pad, kn_index_map at) {
    const kn_tensor *source = pad->args[0];
    kn_index_map map = kn_index_map_compose(w->fleeting, *pad->map, at);
    int axis = 0;
    while (map.subscripts[axis].edge == KN_EDGE_NONE) axis++;
    kn_subscript subscript = map.subscripts[axis];
    interval range = range_of(w->stage, subscript, NULL);
    leg middle = leg_at(subscript.edge, source->shape[axis], floor_divide(range.low + range.high, 2));
    if (middle.span.low <= range.low && range.high <= middle.span.high) {
        map.subscripts[axis] = along_leg(w->fleeting, subscript, middle);
        return middle.is_zero ? zero_term(w, pad->dtype) : kn_term_of(w, source, map, 0);
    }
    narrow_interior(w, subscript, middle.span);
    int place = kn_subscript_term(w, subscript),
        element = element_term(w, subscript.edge, place, range, source->shape[axis]);
    map.subscripts[axis] = (kn_subscript){0};
    kn_subscript_add(w->fleeting, &map.subscripts[axis], 1,
                     kn_index_coordinate(element, source->shape[axis]));
    int value = kn_term_of(w, source, map, 0);
    if (subscript.edge != KN_EDGE_FILL) return value;
    return choice_term(w, pad->dtype, comparison_term(w, KN_OP_EQUAL, place, element), value,
                       zero_term(w, pad->dtype));
}
