/* Writes each stored tensor as stages, in the program's order. */
#include "fuse/statements.h"

#include "fuse/sources.h"

void kn_begin_statement(kn_stage_writer *w, const kn_axis *axes, int rank) {
    if (rank > KN_MAX_RANK)
        kn_raise(KERNA_ERROR_LIMIT, "a value passes the limit of %d axes", KERNA_MAX_RANK);
    w->stage = kn_start_stage(w->fusion, axes, rank);
    for (int axis = 0; axis < rank; axis++) w->interior[axis] = (kn_stretch){0, 1, axes[axis].extent};
    kn_note_source(w->fusion, w->stage, w->goal);
}

kn_index_map kn_begin_over(kn_stage_writer *w, const kn_tensor *tensor, const kn_stretch *box,
                           uint64_t reduced, const kn_segments *segments) {
    kn_axis axes[KN_MAX_RANK + 1];
    kn_index_map at = kn_index_map_new(w->fleeting, tensor->rank);
    int rank = 0;
    if (segments) axes[rank++] = (kn_axis){segments->count, .role = KN_ROLE_ROWS};
    for (int i = 0; i < tensor->rank; i++) {
        kn_role role = segments && i == 0 ? KN_ROLE_ENTRIES : KN_ROLE_DENSE;
        kn_stretch along = box ? box[i] : (kn_stretch){0, 1, tensor->shape[i]};
        at.subscripts[i].start = along.start;
        if (along.count == 1 && !role) continue;
        kn_subscript_add(w->fleeting, &at.subscripts[i], along.step, kn_axis_coordinate(rank));
        axes[rank++] = (kn_axis){along.count, reduced >> i & 1, .role = role};
    }
    kn_begin_statement(w, axes, rank);
    w->stage->segments = segments;
    return at;
}

/* A stage in which nothing moves with the rows needs no loop over them. */
static void settle_rows(kn_stage *stage) {
    bool needs_rows = stage->axes[1].reduced;
    KN_EACH(access, stage->accesses) needs_rows |= access->strides[KN_ROWS_AXIS] != 0;
    int rest[KN_MAX_RANK];
    for (int i = 1; i < stage->rank; i++) rest[i - 1] = i;
    if (!needs_rows) kn_select_axes(stage, rest, stage->rank - 1);
}

void kn_finish_statement(kn_stage_writer *w) {
    kn_finish_stage(w->fusion, w->stage);
    if (w->stage->rank && w->stage->axes[0].role == KN_ROLE_ROWS) settle_rows(w->stage);
    KN_PUSH(w->fusion->arena, w->fusion->stages, w->stage);
    kn_arena_reset(w->fleeting);
}

/* The proof wants to know which elements of an output each of the stores that fill it stands for. */
static void note_output_part(kn_fusion *fusion, const kn_stage *stage, const kn_access *store) {
    int64_t *shape = KN_NEW(fusion->arena, int64_t, stage->rank);
    for (int axis = 0; axis < stage->rank; axis++)
        shape[axis] = store->strides[axis] ? stage->axes[axis].extent : 1;
    KN_PUSH(fusion->arena, fusion->joined_parts,
            (kn_output_part){store->buffer->index, stage->rank, store->offset, shape,
                             KN_COPY(fusion->arena, store->strides, stage->rank)});
}

void kn_close_version(kn_fusion *fusion, kn_buffer *buffer, size_t first) {
    if (first == fusion->stages.count) return;
    bool is_in_parts =
        buffer->home == KN_HOME_OUTPUT && !buffer->is_filled && fusion->stages.count - first > 1;
    buffer->version++;
    if (buffer->is_filled) {
        kn_give_parts(buffer);
        buffer->is_rewritten = true;
    }
    for (size_t i = first; i < fusion->stages.count; i++) {
        KN_EACH(store, fusion->stages.items[i]->accesses) {
            if (!store->stores || store->buffer != buffer) continue;
            store->version = buffer->version;
            store->overwrites = buffer->is_filled;
            if (is_in_parts) note_output_part(fusion, fusion->stages.items[i], store);
        }
    }
    buffer->is_filled = true;
}

static void write_parts(kn_stage_writer *w, const kn_tensor *join, kn_location target) {
    kn_give_parts(target.buffer);
    for (int i = 0; i < join->arg_count; i++) {
        const kn_tensor *part = join->args[i];
        kn_location place = kn_mapped_location(w->fusion->arena, target, join->part_maps[i], part);
        if (part->kind == KN_TENSOR_JOIN && !w->roots.tensors[part->id])
            write_parts(w, part, place);
        else
            kn_write_piece(w, (kn_tensor_piece){part, .target = place});
    }
}

static void write_root(kn_stage_writer *w, const kn_tensor *tensor, kn_location target) {
    size_t first = w->fusion->stages.count;
    if (tensor->kind == KN_TENSOR_UPDATE) {
        (kn_is_assignment(tensor) ? kn_write_assignments : kn_write_scatter)(w, tensor, target);
        return;
    }
    if (tensor->kind == KN_TENSOR_JOIN) {
        write_parts(w, tensor, target);
    } else if (tensor->kind == KN_TENSOR_RESHAPE) {
        /* In C order, a reshape and its source are the same bytes. */
        target.strides = kn_c_strides(w->fusion->arena, tensor->args[0]);
        kn_write_piece(w, (kn_tensor_piece){tensor->args[0], .target = target});
    } else {
        kn_write_piece(w, (kn_tensor_piece){tensor, .is_root = true, .target = target});
    }
    kn_close_version(w->fusion, target.buffer, first);
}

static void write_copy(kn_stage_writer *w, const kn_tensor *tensor, kn_location target) {
    size_t first = w->fusion->stages.count;
    kn_write_piece(w, (kn_tensor_piece){tensor, .target = target});
    kn_close_version(w->fusion, target.buffer, first);
}

static void write_detour(kn_stage_writer *w, const kn_tensor *tensor, const kn_output_route *route) {
    kn_index_map at = kn_begin_over(w, tensor, NULL, 0, NULL);
    w->stage->runs_last = true;
    int term = kn_add_load(w->fusion, w->stage, kn_access_to(w, tensor->dtype, route->first, at, NULL));
    kn_add_store(w->fusion, w->stage, term, kn_access_to(w, tensor->dtype, route->final, at, NULL));
    kn_finish_statement(w);
}

static bool is_computed(const kn_stage_writer *w, const kn_tensor *tensor) {
    const kn_root *root = w->roots.tensors[tensor->id];
    return root && root->is_computed;
}

/* A view is stored only to outlast an update of its source, so it comes right after that source. Returns the
 * next such view for each tensor, by its id. */
static const kn_tensor **chain_stored_views(const kn_stage_writer *w) {
    const kn_lowered *lowered = w->fusion->request->lowered;
    const kn_tensor **next = KN_NEW(w->fusion->arena, const kn_tensor *, lowered->tensor_count);
    for (size_t id = lowered->tensor_count; id-- > 0;) {
        const kn_tensor *view = lowered->tensors[id];
        if (!view->is_view || !is_computed(w, view)) continue;
        next[id] = next[view->args[0]->id];
        next[view->args[0]->id] = view;
    }
    return next;
}

static void write_roots(kn_stage_writer *w) {
    const kn_lowered *lowered = w->fusion->request->lowered;
    const kn_tensor **next = w->fusion->has_updates ? chain_stored_views(w) : NULL;
    for (size_t id = 0; id < lowered->tensor_count; id++) {
        if (lowered->tensors[id]->is_view) continue;
        for (const kn_tensor *tensor = lowered->tensors[id]; tensor;
             tensor = next ? next[tensor->id] : NULL) {
            w->goal = tensor;
            if (is_computed(w, tensor)) write_root(w, tensor, w->roots.tensors[tensor->id]->location);
        }
    }
}

void kn_make_statements(kn_fusion *fusion) {
    const kn_lowered *lowered = fusion->request->lowered;
    /* Not zeroed: it is large, and each stage sets what it needs. */
    kn_stage_writer w;
    w.fusion = fusion;
    w.fleeting = fusion->request->fleeting;
    w.roots = kn_find_roots(fusion);
    write_roots(&w);
    for (size_t i = 0; i < fusion->request->output_count; i++) {
        w.goal = lowered->outputs[i];
        if (w.roots.outputs[i].needs_copy) write_copy(&w, w.goal, w.roots.outputs[i].first);
    }
    for (size_t i = 0; i < fusion->request->output_count; i++) {
        const kn_output_route *route = &w.roots.outputs[i];
        w.goal = lowered->outputs[i];
        if (route->first.buffer != route->final.buffer) write_detour(&w, w.goal, route);
    }
}
