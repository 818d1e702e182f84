/* Proves that what a stage keeps in scratch, beside its tiles, stays where it belongs. */
#include "fuse/measure.h"
#include "proof/claims.h"
#include "runtime/stream.h"

static bool is_reduced_loop(const kn_claim *claim, int at) {
    return claim->form->axes[claim->form->loops[at].axis].reduced;
}

/* The first point of a point loop's last step, from the start of its range. */
static int64_t last_step(const kn_claim *claim, const kn_loop_form *loop) {
    return kn_round_up(claim->axes[loop->axis].longest_range, loop->size) - loop->size;
}

/* A block has one state for each point of the body, so it must not last through a kept loop. And each reduced
 * loop outside it must add to totals. */
static bool encloses_reduced_loops(const kn_claim *claim, const kn_staging_form *block,
                                   const kn_staging_form *totals) {
    kn_staging_form each_step = {.loop = claim->shape.first_loop};
    if (kn_scans(claim->stage) && (block || !totals)) return false;
    if (kn_scans(claim->stage)) block = &each_step;
    if (!block) return !kn_reduces(claim->stage) && !totals;
    if (block->loop > claim->shape.first_loop || (totals && totals->loop >= block->loop)) return false;
    for (int at = 0; at < claim->shape.first_loop; at++) {
        if (at >= block->loop && !is_reduced_loop(claim, at)) return false;
        if (at < (totals ? totals->loop : block->loop) && is_reduced_loop(claim, at)) return false;
    }
    return true;
}

static const char *prove_totals(const kn_claim *claim, const kn_staging_form *totals) {
    const kn_body_shape *shape = &claim->shape;
    bool folds_lanes = claim->form->axes[shape->vector_axis].reduced;
    __int128 slots = folds_lanes ? kn_total_lanes(shape->lanes, shape->is_packed) : shape->lanes;
    for (int at = 0; at < shape->first_loop; at++) {
        const kn_loop_form *loop = &claim->form->loops[at];
        int64_t stride = kn_claimed(claim, loop->slot_stride);
        bool is_over_streams = loop == kn_separate_streams(claim->form);
        bool counts_slots = is_over_streams || loop->tail != KN_TAIL_SHORT;
        if (at < totals->loop || (is_reduced_loop(claim, at) && !is_over_streams)) {
            if (stride != 0) return "the totals move along a loop that has none of its own";
        } else if (!counts_slots || stride < 1 ||
                   ((loop->tail == KN_TAIL_SINGLE || loop->narrow_lanes) && stride != 1)) {
            return "several points share a total";
        } else {
            int64_t step = loop->axis == shape->vector_axis ? 1 : loop->size;
            slots += (__int128)stride * (is_over_streams ? loop->streams - 1 : last_step(claim, loop) / step);
        }
    }
    return slots <= kn_claimed(claim, totals->count) ? NULL : "a total leaves its part of scratch";
}

/* What a store writes for one point of the loop at which its runs start */
typedef struct run_point {
    kn_reach reach; /* from that point's own address */
    __int128 bytes;
    bool is_regular; /* the same for every point */
} run_point;

static run_point point_of_run(const kn_claim *claim, const kn_staging_form *run) {
    const kn_access_form *store = &claim->form->accesses[run->access];
    int size = kn_size(store->dtype);
    run_point point = {{0, size - 1}, size, .is_regular = store->index_count == 0};
    for (int number = 0; number < claim->form->rank; number++) {
        const kn_proved_axis *axis = &claim->axes[number];
        int64_t stride = kn_claimed(claim, store->strides[number]), extent = axis->tiling.longest;
        if (number == claim->shape.unrolled_axis && run->count.value > 1) {
            point.is_regular &= run->count.value == axis->width;
        } else if (stride == 0 || axis->inner_loop == run->loop) {
            continue;
        } else if (axis->inner_loop != KN_NONE && axis->inner_loop < run->loop) {
            point.is_regular &= axis->width == 1;
        } else {
            bool is_inside = axis->outer_loop == KN_NONE || axis->outer_loop > run->loop;
            point.is_regular &= is_inside && axis->tiling.shortest == extent;
            point.reach.low += (__int128)KN_MIN(stride, 0) * (extent - 1);
            point.reach.high += (__int128)KN_MAX(stride, 0) * (extent - 1);
            point.bytes *= extent;
        }
    }
    return point;
}

/* A tail that moves back starts less than a step before its run, and a stream has as much room before the run
 * as in it. */
static const char *prove_run(const kn_claim *claim, const kn_staging_form *run) {
    const kn_stage_form *form = claim->form;
    const kn_loop_form *loop = &form->loops[run->loop];
    bool stores_late = !kn_scans(claim->stage) &&
                       (is_reduced_loop(claim, run->loop) || kn_staging_of_kind(form, KN_STAGING_TOTALS));
    if (run->loop >= claim->shape.first_loop || run->loop != kn_staging_of_kind(form, KN_STAGING_RUN)->loop ||
        loop->tail == KN_TAIL_SHORT || stores_late)
        return "a run starts at a loop that does not finish its points";
    int64_t stride = kn_claimed(claim, form->accesses[run->access].strides[loop->axis]);
    run_point point = point_of_run(claim, run);
    __int128 last = (__int128)stride * (last_step(claim, loop) + loop->size - 1) + point.reach.high;
    bool lacks_copies =
        run->count.value < 1 || (run->count.value > 1 && claim->shape.unrolled_axis == KN_NONE);
    if (stride < 0 || point.reach.low < 0 || last >= KN_STREAM_RUN_BYTES || lacks_copies)
        return "a run leaves its stream";
    return point.is_regular && point.bytes == stride && point.reach.high == stride - 1 ? NULL
                                                                                       : "a run has gaps";
}

const char *kn_prove_stagings(const kn_claim *claim) {
    const kn_stage_form *form = claim->form;
    const kn_staging_form *totals = kn_staging_of_kind(form, KN_STAGING_TOTALS);
    const kn_staging_form *block = kn_staging_of_kind(form, KN_STAGING_BLOCK);
    if (!encloses_reduced_loops(claim, block, totals))
        return "a reduction starts anew before it is done, or goes on after that";
    if (block && block->stops_early && (!kn_may_stop_early(claim->stage) || claim->shape.is_packed))
        return "a block stops before its results are settled";
    const char *flaw = totals ? prove_totals(claim, totals) : NULL;
    for (int i = 0; !flaw && i < form->staging_count; i++) {
        kn_staging_kind kind = form->stagings[i].kind;
        if (kind == KN_STAGING_RUN)
            flaw = prove_run(claim, &form->stagings[i]);
        else if (kind != KN_STAGING_BLOCK && kind != KN_STAGING_TOTALS)
            flaw = "the proof has met a kind of staging that it does not know";
    }
    return flaw;
}

/* A part of scratch. Totals last for one stage, so those of different stages may share their memory. */
typedef struct region {
    __int128 start, end;
    bool holds_totals;
} region;

typedef KN_LIST(region) regions;

static region region_of(const kn_stage_form *stage, const kn_staging_form *staging,
                        const int64_t *parameters) {
    __int128 start = kn_value_of(staging->offset, parameters),
             bytes = kn_value_of(staging->count, parameters);
    if (staging->kind == KN_STAGING_RUN) return (region){start, start + bytes * (int64_t)sizeof(kn_stream)};
    /* Each copy of each result has up to two arrays; see kernel/states.c. */
    bytes *= 2 * stage->result_count * (int64_t)sizeof(int64_t);
    for (int at = kn_body_shape_of(stage).first_loop; at < stage->loop_count - 1; at++)
        bytes *= stage->loops[at].size;
    return (region){start, start + bytes, .holds_totals = true};
}

static regions list_regions(kn_arena *arena, const kn_kernel *kernel, const kn_binding *binding) {
    regions list = {0};
    for (int i = 0; i < binding->form.stage_count; i++) {
        const kn_stage_form *form = &binding->form.stages[i];
        for (const kn_staging_form *staging = form->stagings; staging < form->stagings + form->staging_count;
             staging++) {
            if (staging->kind != KN_STAGING_BLOCK)
                KN_PUSH(arena, list, region_of(form, staging, binding->parameters.items));
        }
        KN_EACH(access, kernel->stages.items[i]->accesses) {
            if (!access->stores || !kn_is_in_scratch(access)) continue;
            KN_PUSH(arena, list,
                    (region){access->buffer->offset, access->buffer->offset + access->buffer->bytes});
        }
    }
    return list;
}

const char *kn_prove_scratch(const kn_proof *proof, const kn_kernel *kernel, const kn_binding *binding) {
    regions list = list_regions(proof->fusion->request->fleeting, kernel, binding);
    KN_EACH(own, list) {
        if (own->start < 0 || own->end > binding->scratch_bytes) return "a staged value leaves the scratch";
        for (const region *other = list.items; other < own; other++) {
            if (own->start < other->end && other->start < own->end &&
                !(own->holds_totals && other->holds_totals))
                return "two staged values overlap in scratch";
        }
    }
    return NULL;
}
