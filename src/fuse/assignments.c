/* Writes a chain of assignments to slices. It goes from the last assignment back, and keeps the boxes of the
 * array that none has covered yet. Each assignment writes only what it has of those, and the array's old
 * values fill the rest, unless they are in place already. So in
 *
 *     y = empty((n, n));  y[1:-1, 1:-1] = a;  y[0] = 1;  y[-1] = 2;  y[:, 0] = 3
 *
 * each element is written once. If the boxes grow too many, the assignments so far become a later version,
 * which overwrites what the earlier ones make. */
#include "fuse/statements.h"
#include "support/integers.h"

#include <stdlib.h>

enum { MOST_BOXES = 32, MOST_RESIDUES = 4 };

/* Each has a stretch for each axis of the array, with a positive step. */
typedef KN_LIST(kn_stretch *) boxes;

typedef struct assigned_piece {
    kn_tensor_piece piece;
    const kn_tensor *assignment; /* that the plan's text credits it to */
} assigned_piece;
typedef KN_LIST(assigned_piece) pieces;

typedef struct chain {
    kn_arena *arena;
    const kn_tensor *last;
    kn_location target;
    boxes uncovered;
    pieces pieces;            /* in the order in which they are found */
    KN_LIST(size_t) versions; /* where each but the first of them ends among the pieces, the latest first */
} chain;

static int64_t common_divisor(int64_t a, int64_t b) {
    return b ? common_divisor(b, a % b) : a;
}

static kn_stretch covered_along(const kn_tensor *assignment, int axis) {
    kn_subscript subscript = assignment->map->subscripts[axis];
    int along = kn_followed_axis(subscript);
    int64_t count = along == KN_NO_AXIS ? 1 : assignment->args[1]->shape[along],
            step = kn_sole_summand(subscript).step;
    if (count == 1) return (kn_stretch){subscript.start, 1, 1};
    return (kn_stretch){subscript.start + KN_MIN(step, 0) * (count - 1), llabs(step), count};
}

/* How many interleaved stretches `own` falls into, of which `other` meets just one. */
static int64_t residue_count(kn_stretch own, kn_stretch other) {
    return KN_MIN(other.step / common_divisor(own.step, other.step), own.count);
}

static kn_stretch residue_of(kn_stretch own, int64_t number, int64_t count) {
    return (kn_stretch){own.start + number * own.step, own.step * count,
                        kn_ceiling_divide(own.count - number, count)};
}

static kn_stretch part_of(kn_stretch own, int64_t first, int64_t end) {
    return (kn_stretch){own.start + first * own.step, own.step, end - first};
}

/* How many of its points lie below a place. */
static int64_t points_below(kn_stretch own, int64_t place) {
    return place <= own.start ? 0 : KN_MIN(kn_ceiling_divide(place - own.start, own.step), own.count);
}

/* A stretch, taken apart by another */
typedef struct division {
    kn_stretch inside; /* may be empty */
    kn_stretch outside[MOST_RESIDUES + 1];
    int outside_count;
} division;

static division divide(kn_stretch own, kn_stretch other) {
    division d = {0};
    int64_t residues = residue_count(own, other);
    for (int64_t number = 0; number < residues; number++) {
        kn_stretch residue = residue_of(own, number, residues);
        int64_t first = points_below(residue, other.start);
        int64_t end = points_below(residue, other.start + other.step * (other.count - 1) + 1);
        if ((residue.start - other.start) % other.step != 0 || first == end) {
            d.outside[d.outside_count++] = residue;
            continue;
        }
        d.inside = part_of(residue, first, end);
        if (first > 0) d.outside[d.outside_count++] = part_of(residue, 0, first);
        if (end < residue.count) d.outside[d.outside_count++] = part_of(residue, end, residue.count);
    }
    return d;
}

static void add_piece(chain *c, const kn_tensor *assignment, const kn_stretch *box) {
    const kn_tensor *values = assignment->args[1];
    kn_stretch *own = box ? KN_NEW(c->arena, kn_stretch, values->rank) : NULL;
    for (int axis = 0; box && axis < values->rank; axis++) own[axis] = (kn_stretch){0, 1, 1};
    for (int axis = 0; box && axis < assignment->rank; axis++) {
        kn_subscript subscript = assignment->map->subscripts[axis];
        int64_t step = kn_sole_summand(subscript).step;
        if (step == 0) continue;
        own[kn_followed_axis(subscript)] =
            (kn_stretch){(box[axis].start - subscript.start) / step, box[axis].step / step, box[axis].count};
    }
    kn_location target = kn_mapped_location(c->arena, c->target, *assignment->map, values);
    KN_PUSH(c->arena, c->pieces, (assigned_piece){{values, .box = own, .target = target}, assignment});
}

/* Adds the piece of an assignment that lies in a box, and lists what is left of the box. */
static void take_from_box(chain *c, const kn_tensor *assignment, kn_stretch *box, boxes *left) {
    int rank = assignment->rank;
    for (int axis = 0; axis < rank; axis++) {
        if (divide(box[axis], covered_along(assignment, axis)).inside.count) continue;
        KN_PUSH(c->arena, *left, box);
        return;
    }
    for (int axis = 0; axis < rank; axis++) {
        division d = divide(box[axis], covered_along(assignment, axis));
        for (int i = 0; i < d.outside_count; i++) {
            box[axis] = d.outside[i];
            KN_PUSH(c->arena, *left, KN_COPY(c->arena, box, rank));
        }
        box[axis] = d.inside;
    }
    add_piece(c, assignment, box);
}

static bool can_take_apart(const chain *c, const kn_tensor *assignment) {
    KN_EACH(box, c->uncovered) {
        for (int axis = 0; axis < assignment->rank; axis++) {
            if (residue_count((*box)[axis], covered_along(assignment, axis)) > MOST_RESIDUES) return false;
        }
    }
    return c->uncovered.count <= MOST_BOXES;
}

/* The pieces so far make a version of their own, and nothing is covered before it. */
static void start_earlier_version(chain *c) {
    size_t known = c->versions.count ? c->versions.items[c->versions.count - 1] : 0;
    if (c->pieces.count > known) KN_PUSH(c->arena, c->versions, c->pieces.count);
    kn_stretch *whole = KN_NEW(c->arena, kn_stretch, c->last->rank);
    for (int axis = 0; axis < c->last->rank; axis++) whole[axis] = (kn_stretch){0, 1, c->last->shape[axis]};
    c->uncovered.count = 0;
    KN_PUSH(c->arena, c->uncovered, whole);
}

static void add_assignment(chain *c, const kn_tensor *assignment) {
    if (!can_take_apart(c, assignment)) start_earlier_version(c);
    if (!can_take_apart(c, assignment)) {
        add_piece(c, assignment, NULL);
        start_earlier_version(c);
        return;
    }
    boxes left = {0};
    KN_EACH(box, c->uncovered) take_from_box(c, assignment, *box, &left);
    c->uncovered = left;
}

void kn_write_assignments(kn_stage_writer *w, const kn_tensor *last, kn_location target) {
    kn_fusion *fusion = w->fusion;
    chain c = {fusion->arena, last, target};
    start_earlier_version(&c);
    const kn_tensor *array = last;
    do {
        if (c.uncovered.count) add_assignment(&c, array);
        array = array->args[0];
    } while (array->kind == KN_TENSOR_UPDATE && !w->roots.tensors[array->id]);
    KN_EACH(box, c.uncovered) {
        if (!target.buffer->is_filled)
            KN_PUSH(c.arena, c.pieces, (assigned_piece){{array, .box = *box, .target = target}, last});
    }
    KN_PUSH(c.arena, c.versions, c.pieces.count);

    kn_give_parts(target.buffer);
    bool may_overlap = target.buffer->is_filled;
    size_t first = fusion->stages.count, *ends = KN_NEW(c.arena, size_t, c.versions.count);
    for (size_t done = 0, version = c.versions.count; version-- > 0; done++) {
        size_t version_start = fusion->stages.count;
        for (size_t i = c.versions.items[version]; i > (version ? c.versions.items[version - 1] : 0); i--) {
            w->goal = c.pieces.items[i - 1].assignment;
            kn_write_piece(w, c.pieces.items[i - 1].piece);
        }
        ends[done] = fusion->stages.count;
        if (!may_overlap) kn_close_version(fusion, target.buffer, version_start);
    }
    if (may_overlap) kn_read_before_overwriting(fusion, target.buffer, first, ends, c.versions.count);
}
