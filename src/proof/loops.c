/* Proves that a stage's loops visit every point of a tile, and no other. Each axis is followed on its own,
 * from the tile inward, with what kernel/block_loops.c and point_loops.c do for each kind of loop and tail.
 */
#include "fuse/measure.h"
#include "proof/claims.h"

static kn_tiling listed_tiling(const kn_segments *segments, int tile) {
    int64_t total = tile == KN_TILE_ROWS ? segments->count : segments->entries;
    int64_t most = tile == KN_TILE_ROWS ? segments->task_segments : segments->task_entries;
    return (kn_tiling){total, 0, KN_MIN(most, total), .is_listed = true};
}

static kn_tiling tiling_of(const kn_claim *claim, int axis) {
    const kn_axis_form *form = &claim->form->axes[axis];
    if (form->tile == KN_NONE) {
        int64_t extent = kn_claimed(claim, form->extent);
        return (kn_tiling){extent, extent, extent, .count = 1, extent, extent};
    }
    if (claim->binding->form.task_table != KN_NONE) return listed_tiling(claim->stage->segments, form->tile);
    const kn_tile_form *tile = &claim->binding->form.tiles[form->tile];
    int64_t count = kn_claimed(claim, tile->count), extent = kn_claimed(claim, tile->extent);
    int64_t last = kn_claimed(claim, tile->last_extent);
    int64_t total = (count - 1) * extent + last + form->halo;
    extent += form->halo;
    last += form->halo;
    return (kn_tiling){total, KN_MIN(extent, last), KN_MAX(extent, last), .count = count, extent, last};
}

/* Sets the axes' widths, if the body is one that kernel/body.c can write. */
static const char *prove_body(kn_claim *claim) {
    const kn_stage_form *form = claim->form;
    uint64_t seen = 0;
    int copies = 1, reduced_copies = 1;
    for (int at = claim->shape.first_loop; at < form->loop_count; at++) {
        const kn_loop_form *loop = &form->loops[at];
        int place_from_end = form->loop_count - 1 - at;
        if ((loop->kind == KN_LOOP_VECTOR) != (place_from_end == 0) ||
            (loop->kind == KN_LOOP_PACKED && place_from_end != 1) || seen >> loop->axis & 1)
            return "the loops of a body are out of order";
        seen |= UINT64_C(1) << loop->axis;
        claim->axes[loop->axis].width = loop->size;
        if (loop->kind == KN_LOOP_VECTOR) continue;
        if (loop->size < 1 || loop->size > KN_MAX_UNROLL || (copies *= loop->size) > KN_MAX_COPIES ||
            (form->axes[loop->axis].reduced && (reduced_copies *= loop->size) > KN_MAX_UNROLL))
            return "a body has too many copies";
    }
    int lanes = claim->shape.lanes;
    return lanes < 1 || lanes > KN_MAX_LANES || lanes & (lanes - 1) ? "no vector has that many lanes" : NULL;
}

/* Whether a point loop's tail is one that its axis can have, and that leaves the results right. */
static bool is_sound_tail(const kn_claim *claim, const kn_loop_form *loop) {
    bool is_vector = loop->axis == claim->shape.vector_axis,
         is_reduced = claim->form->axes[loop->axis].reduced;
    bool may_repeat = !kn_must_visit_once(claim->stage);
    bool may_overrun = may_repeat && is_vector && claim->form->pointers != KN_NONE && loop->axis == 1;
    switch (loop->tail) {
    case KN_TAIL_NONE: return true;
    case KN_TAIL_OVERLAP: return may_repeat && !(is_reduced && kn_adds_up(claim->stage));
    case KN_TAIL_MASK: return may_repeat && is_vector && is_reduced;
    case KN_TAIL_SINGLE: return is_vector;
    case KN_TAIL_OVERRUN: return may_overrun;
    case KN_TAIL_PADDED:
        return may_overrun && kn_takes_any_values(claim->stage); /* accesses.c checks the room */
    default: return false;
    }
}

/* The points that a point loop visits in a tile of this extent. */
static kn_reach visited_points(const kn_loop_form *loop, int64_t extent) {
    if (loop->tail == KN_TAIL_NONE) return (kn_reach){0, kn_round_up(extent, loop->size) - 1};
    /* A last step that moves back ends with the tile, and so starts before a tile that is too short. */
    bool moves_back = loop->tail == KN_TAIL_OVERLAP || loop->tail == KN_TAIL_MASK;
    return (kn_reach){moves_back ? KN_MIN(extent - kn_last_step_lanes(loop), 0) : 0, extent - 1};
}

static bool visits_just_the_tile(const kn_loop_form *loop, int64_t extent) {
    kn_reach visited = visited_points(loop, extent);
    return visited.low == 0 && visited.high == extent - 1;
}

/* Narrow steps need a vector that is not packed, a range that starts at a whole step, and a tail of their
 * own. Along a reduced axis they fold the block, so they must be inside it, and leave enough lanes for a
 * total. */
static bool has_sound_narrow_steps(const kn_claim *claim, const kn_loop_form *loop) {
    bool is_innermost = loop == &claim->form->loops[claim->shape.first_loop - 1];
    const kn_staging_form *block = kn_staging_of_kind(claim->form, KN_STAGING_BLOCK);
    bool suits_block = block && !block->has_chains && block->loop < claim->shape.first_loop && is_innermost &&
                       loop->narrow_lanes >= KN_TOTAL_LANES;
    if (claim->form->axes[loop->axis].reduced && !suits_block && !kn_scans(claim->stage)) return false;
    return loop->narrow_lanes > 1 && loop->narrow_lanes < loop->size &&
           loop->size % loop->narrow_lanes == 0 && loop->axis == claim->shape.vector_axis &&
           !claim->shape.is_packed && claim->form->pointers == KN_NONE && loop->tail != KN_TAIL_NONE;
}

static const char *prove_point_loop(const kn_claim *claim, const kn_loop_form *loop) {
    const kn_proved_axis *axis = &claim->axes[loop->axis];
    if (loop->size != axis->width) return "a loop's steps are not what its body takes";
    if (!is_sound_tail(claim, loop)) return "a loop has a tail that would change a result";
    if (loop->narrow_lanes && !has_sound_narrow_steps(claim, loop))
        return "a loop's narrow steps do not fit it";
    if (loop->size == 1) return NULL;
    /* A listed tile or a row may have any extent, and one point is the hardest case. */
    int64_t shortest = axis->tiling.is_listed ? 1 : axis->tiling.shortest;
    bool stays = visits_just_the_tile(loop, shortest) && visits_just_the_tile(loop, axis->tiling.longest);
    return stays ? NULL : "a loop leaves its tile";
}

/* Whether `inner`, the next loop over an axis, visits each point of a step of `outer` once. */
static bool continues(const kn_loop_form *outer, const kn_loop_form *inner) {
    if (outer->kind == KN_LOOP_ROUNDS)
        return inner->kind == KN_LOOP_STREAMS && inner->size == outer->size &&
               inner->streams == outer->streams;
    /* Then only the range that ends the tile can have a tail. Blocks may start early to meet a cache line,
     * but only around vectors that may repeat points, and that stay in the tile wherever they start. */
    return outer->tail == KN_TAIL_SHORT && inner->kind != KN_LOOP_STREAMS && outer->size % inner->size == 0;
}

/* Sets the axes' outer and inner loops. */
static const char *prove_nesting(kn_claim *claim) {
    const kn_loop_form *loops = claim->form->loops;
    for (int at = 0; at < claim->shape.first_loop; at++) {
        const kn_loop_form *loop = &loops[at];
        kn_proved_axis *axis = &claim->axes[loop->axis];
        bool is_first = axis->outer_loop == KN_NONE;
        bool is_stepping = loop->kind == KN_LOOP_SERIAL ||
                           ((loop->kind == KN_LOOP_ROUNDS || loop->kind == KN_LOOP_STREAMS) &&
                            loop->tail == KN_TAIL_SHORT && loop->streams > 0);
        if (!is_stepping || loop->size < 1 ||
            (is_first ? loop->kind == KN_LOOP_STREAMS : !continues(&loops[axis->inner_loop], loop)))
            return "the loops over an axis do not fit inside each other";
        if (is_first)
            axis->outer_loop = at;
        else
            axis->longest_range = KN_MIN(axis->longest_range, loops[axis->inner_loop].size);
        axis->inner_loop = at;
    }
    return NULL;
}

static const char *prove_axis(const kn_claim *claim, int number) {
    const kn_proved_axis *axis = &claim->axes[number];
    const kn_tiling *tiling = &axis->tiling;
    if (tiling->total != claim->stage->axes[number].extent || (!tiling->is_listed && tiling->shortest < 1))
        return "the tiles do not add up to their axis";
    if (axis->inner_loop == KN_NONE) {
        if (axis->width > tiling->shortest) return "a loop leaves its tile";
        return axis->width < tiling->longest ? "the loops leave some points out" : NULL;
    }
    const kn_loop_form *inner = &claim->form->loops[axis->inner_loop];
    if (inner->tail != KN_TAIL_SHORT) return prove_point_loop(claim, inner);
    bool ends_in_points = inner->kind != KN_LOOP_ROUNDS && inner->size == 1 && axis->width == 1;
    return ends_in_points ? NULL : "the loops leave some points out";
}

/* Only a point loop over the rows looks up their entries, one row at a time. */
static bool opens_rows_first(const kn_claim *claim) {
    const kn_proved_axis *rows = &claim->axes[0], *entries = &claim->axes[1];
    return rows->width == 1 && claim->form->loops[rows->inner_loop].tail != KN_TAIL_SHORT &&
           rows->inner_loop < entries->outer_loop;
}

const char *kn_prove_loops(kn_claim *claim) {
    for (int axis = 0; axis < claim->form->rank; axis++) {
        kn_tiling tiling = tiling_of(claim, axis);
        claim->axes[axis] = (kn_proved_axis){tiling, 1, KN_NONE, KN_NONE, tiling.longest};
    }
    const char *flaw = prove_body(claim);
    if (!flaw) flaw = prove_nesting(claim);
    for (int axis = 0; !flaw && axis < claim->form->rank; axis++) flaw = prove_axis(claim, axis);
    if (!flaw && claim->form->pointers != KN_NONE && !opens_rows_first(claim))
        flaw = "a loop over entries is outside the loop over their rows";
    return flaw;
}
