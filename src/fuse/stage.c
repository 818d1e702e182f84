#include "fuse/stage.h"

kn_stage *kn_stage_new(kn_planner *p, const kn_axis *axes, int rank) {
    kn_stage *stage = KN_NEW(p->arena, kn_stage, 1);
    stage->rank = rank;
    stage->axes = KN_COPY(p->arena, axes, rank);
    return stage;
}

kn_buffer *kn_temporary_new(kn_planner *p, int64_t points, kerna_dtype dtype, const char *name) {
    kn_buffer *buffer = KN_NEW(p->arena, kn_buffer, 1);
    *buffer =
        (kn_buffer){KN_HOME_TEMPORARY, p->temporaries.count, .bytes = points * kn_size(dtype), .name = name};
    KN_PUSH(p->arena, p->temporaries, buffer);
    return buffer;
}

bool kn_same_places(const kn_access *a, const kn_access *b, int rank) {
    return a->offset == b->offset && kn_size(a->dtype) == kn_size(b->dtype) &&
           a->index_count == b->index_count &&
           memcmp(a->index_strides, b->index_strides, sizeof a->index_strides) == 0 &&
           (rank == 0 || memcmp(a->strides, b->strides, (size_t)rank * sizeof *a->strides) == 0);
}

int kn_add_access(kn_planner *p, kn_stage *stage, kn_access access) {
    KN_EACH(known, stage->accesses) {
        if (known->buffer == access.buffer && known->dtype == access.dtype && known->use == access.use &&
            known->stores == access.stores &&
            memcmp(known->index_counts, access.index_counts, sizeof access.index_counts) == 0 &&
            kn_same_places(known, &access, stage->rank))
            return (int)(known - stage->accesses.items);
    }
    access.strides = KN_COPY(p->arena, access.strides, stage->rank);
    if (access.stores) access.buffer->writer = stage;
    KN_PUSH(p->arena, stage->accesses, access);
    return (int)stage->accesses.count - 1;
}

int kn_add_term(kn_planner *p, kn_stage *stage, kn_term term) {
    KN_EACH(known, stage->terms) {
        if (known->kind == term.kind && known->dtype == term.dtype && known->op == term.op &&
            known->access == term.access && known->bits == term.bits &&
            memcmp(known->args, term.args, sizeof term.args) == 0)
            return (int)(known - stage->terms.items);
    }
    KN_PUSH(p->arena, stage->terms, term);
    return (int)stage->terms.count - 1;
}

int kn_add_indexed_load(kn_planner *p, kn_stage *stage, kn_access access, const int *indices) {
    access.stores = false;
    kn_term term = {access.buffer ? KN_TERM_LOAD : KN_TERM_POSITION, access.dtype,
                    .access = kn_add_access(p, stage, access)};
    for (int i = 0; indices && i < access.index_count; i++) term.args[i] = indices[i];
    return kn_add_term(p, stage, term);
}

int kn_add_load(kn_planner *p, kn_stage *stage, kn_access access) {
    return kn_add_indexed_load(p, stage, access, NULL);
}

void kn_add_store(kn_planner *p, kn_stage *stage, int term, kn_access access) {
    access.stores = true;
    KN_PUSH(p->arena, stage->results,
            (kn_result){term, kn_add_access(p, stage, access), .position = KN_NONE, .best_access = KN_NONE});
}

void kn_select_axes(kn_stage *stage, const int *order, int rank) {
    kn_axis axes[KN_MAX_RANK];
    for (int i = 0; i < rank; i++) axes[i] = stage->axes[order[i]];
    memcpy(stage->axes, axes, (size_t)rank * sizeof *axes);
    KN_EACH(access, stage->accesses) {
        int64_t strides[KN_MAX_RANK];
        for (int i = 0; i < rank; i++) strides[i] = access->strides[order[i]];
        memcpy(access->strides, strides, (size_t)rank * sizeof *strides);
    }
    stage->rank = rank;
}

bool kn_axes_are_contiguous(const kn_stage *stage, int outer, int inner) {
    const kn_axis *a = &stage->axes[outer], *b = &stage->axes[inner];
    if (a->reduced != b->reduced || a->parts.count || b->parts.count || a->role || b->role) return false;
    KN_EACH(access, stage->accesses) {
        if (access->strides[outer] != access->strides[inner] * b->extent) return false;
    }
    return true;
}

void kn_join_axes(kn_stage *stage, int outer, int inner) {
    int order[KN_MAX_RANK];
    stage->axes[inner].extent *= stage->axes[outer].extent;
    for (int i = 0; i < stage->rank - 1; i++) order[i] = i + (i >= outer);
    kn_select_axes(stage, order, stage->rank - 1);
}

bool kn_touches(const kn_stage *stage, const kn_buffer *buffer) {
    KN_EACH(access, stage->accesses) {
        if (access->buffer == buffer) return true;
    }
    return false;
}

bool kn_is_irregular(const kn_stage *stage) {
    KN_EACH(term, stage->terms) {
        if (kn_has_access(term) && kn_argument_count(stage, term)) return true;
    }
    return stage->segments;
}

int kn_argument_count(const kn_stage *stage, const kn_term *term) {
    if (term->kind == KN_TERM_OPERATION) return kn_ops[term->op].arity;
    return term->kind == KN_TERM_FIND ? 2
           : kn_has_access(term)      ? stage->accesses.items[term->access].index_count
                                      : 0;
}

static uint64_t strided_axes(const kn_stage *stage, const kn_access *access) {
    uint64_t axes = 0;
    for (int i = 0; i < stage->rank; i++) axes |= (uint64_t)(access->strides[i] != 0) << i;
    return axes;
}

void kn_term_axes(const kn_stage *stage, uint64_t *varies) {
    KN_EACH(term, stage->terms) {
        uint64_t own = kn_has_access(term) ? strided_axes(stage, &stage->accesses.items[term->access]) : 0;
        for (int i = 0; i < kn_argument_count(stage, term); i++) own |= varies[term->args[i]];
        varies[term - stage->terms.items] = own;
    }
}

uint64_t kn_index_axes(const kn_stage *stage, const kn_access *access) {
    if (!access->index_count) return 0;
    int number = (int)(access - stage->accesses.items);
    uint64_t varies[stage->terms.count], axes = 0;
    kn_term_axes(stage, varies);
    for (int i = 0; i < access->index_count; i++) {
        KN_EACH(term, stage->terms)
            axes |= kn_has_access(term) && term->access == number ? varies[term->args[i]] : 0;
        KN_EACH(result, stage->results)
            axes |=
                result->access == number || result->best_access == number ? varies[result->indices[i]] : 0;
    }
    return axes;
}

int kn_row_axis(const kn_stage *stage, const kn_access *access) {
    uint64_t indexed = kn_index_axes(stage, access);
    for (int axis = stage->rank - 1; indexed && axis >= 0; axis--) {
        if (access->strides[axis] == kn_size(access->dtype) && !(indexed >> axis & 1)) return axis;
    }
    return KN_NONE;
}

bool kn_has_indices_along(const kn_stage *stage, int axis) {
    KN_EACH(access, stage->accesses) {
        if (kn_index_axes(stage, access) >> axis & 1) return true;
    }
    return false;
}

bool kn_reduces(const kn_stage *stage) {
    KN_EACH(result, stage->results) {
        if (result->reduces) return true;
    }
    return false;
}

bool kn_is_split(const kn_stage *stage) {
    for (int i = 0; i < stage->rank; i++) {
        if (stage->axes[i].parts.count) return true;
    }
    return false;
}

int64_t kn_point_count(const kn_stage *stage) {
    int64_t points = 1;
    for (int i = kn_is_ragged(stage); i < stage->rank; i++) points *= stage->axes[i].extent;
    return points;
}

int64_t kn_footprint(const kn_stage *stage, const kn_access *access) {
    int64_t bytes = access->buffer ? kn_size(access->dtype) : 0;
    uint64_t axes = strided_axes(stage, access) | kn_index_axes(stage, access);
    if (kn_is_ragged(stage) && axes & 2) axes &= ~UINT64_C(1); /* each entry is in one row */
    for (int i = 0; i < stage->rank; i++) bytes *= axes >> i & 1 ? stage->axes[i].extent : 1;
    return bytes;
}

bool kn_is_large(const kn_stage *stage, const kn_access *access) {
    return access->buffer && access->buffer->home != KN_HOME_SCRATCH &&
           kn_footprint(stage, access) >= KN_STREAMING_BYTES / 4;
}

const kn_access *kn_main_access(const kn_stage *stage) {
    const kn_access *main = stage->accesses.items;
    KN_EACH(access, stage->accesses) {
        if (kn_footprint(stage, access) > kn_footprint(stage, main)) main = access;
    }
    return main;
}

int kn_cost(const kn_stage *stage) {
    int cost = 0;
    KN_EACH(term, stage->terms) {
        cost += term->kind == KN_TERM_OPERATION ? kn_ops[term->op].cost
                : term->kind == KN_TERM_FIND    ? KN_FIND_COST
                                                : 0;
    }
    KN_EACH(result, stage->results) cost += kn_finds_position(result) ? 6 : 1;
    return cost;
}

int kn_widest_size(const kn_stage *stage) {
    int size = 1;
    KN_EACH(term, stage->terms) size = KN_MAX(size, kn_size(term->dtype));
    return size;
}

double kn_cycles(const kn_stage *stage) {
    const double vector_bytes_per_cycle = 64;
    double cycles =
        (double)kn_point_count(stage) * kn_cost(stage) * kn_widest_size(stage) / vector_bytes_per_cycle;
    KN_EACH(access, stage->accesses) cycles += (double)kn_footprint(stage, access) / KN_BYTES_PER_CYCLE;
    return cycles;
}

int64_t kn_long_run_extent(const kn_stage *stage, int axis) {
    bool is_inside = false;
    for (int i = 0; i < axis; i++) is_inside |= stage->axes[i].reduced;
    const kn_access *main = kn_main_access(stage);
    int64_t stride = llabs(main->strides[axis]),
            run = kn_is_large(stage, main) ? KN_RUN_BYTES : KN_CACHED_RUN_BYTES;
    return is_inside && stride && !stage->axes[axis].reduced ? kn_ceiling_divide(run, stride) : 1;
}

kn_cut kn_cut_axis(int64_t extent, int64_t wanted, int64_t least) {
    int64_t count = KN_MIN(kn_ceiling_divide(extent, wanted), KN_MAX(extent / least, 1));
    /* Whole vectors in each tile keep the next one aligned, and leave one tail in all. */
    int64_t quantum = KN_MIN(kn_power_of_two_below(least), KN_MAX_LANES);
    int64_t tile = kn_round_up(kn_ceiling_divide(extent, count), quantum);
    count = kn_ceiling_divide(extent, tile);
    if (count > 1 && extent - (count - 1) * tile < quantum) count--;
    return (kn_cut){count, count > 1 ? tile : extent, extent - (count - 1) * tile};
}

const kn_access *kn_store_of(const kn_buffer *buffer) {
    const kn_access *access = buffer->writer->accesses.items;
    while (access->buffer != buffer || !access->stores) access++;
    return access;
}

bool kn_follows(const kn_stage *stage, const kn_access *access, int axis, int64_t stride, int64_t extent) {
    if (access->index_count || stride <= 0 || access->strides[axis] != stride ||
        stage->axes[axis].extent != extent)
        return false;
    int64_t period = stride * extent, low = access->offset % period, high = low;
    for (int i = 0; i < stage->rank; i++) {
        if (i != axis && access->strides[i] % period != 0)
            *(access->strides[i] < 0 ? &low : &high) += access->strides[i] * (stage->axes[i].extent - 1);
    }
    return low >= 0 && high < stride;
}

int kn_shared_axis(const kn_stage *stage, int shared) {
    for (int axis = 0; axis < stage->rank; axis++) {
        if (stage->axes[axis].shared == shared) return axis;
    }
    return KN_NONE;
}

int kn_crossing_axis(const kn_stage *stage, const kn_access *access) {
    int inner = stage->rank - 1, size = kn_size(access->dtype);
    if (inner < 1 || !access->buffer || access->index_count || stage->segments ||
        llabs(access->strides[inner]) <= size)
        return KN_NONE;
    for (int axis = inner - 1; axis >= 0; axis--) {
        if (access->strides[axis] == size) return axis;
    }
    return KN_NONE;
}

bool kn_has_fixed_extent(const kn_stage *stage, int axis) {
    const kn_axis *a = &stage->axes[axis];
    return a->extent <= KN_MAX_COPIES && a->tile == KN_NONE && axis > 0 && !a->role &&
           kn_point_count(stage) >= KN_SHORT_AXIS_POINTS;
}
