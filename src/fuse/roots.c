#include "fuse/roots.h"

#include "ir/layout.h"

/* The temporaries that must last until a tensor is computed. One that it reads twice counts twice. */
typedef struct holding {
    int count;
    double bytes;
} holding;

typedef struct usage {
    size_t count;
    bool is_broadcast;
    bool gains_axes;      /* it is broadcast to a higher rank, which even the general plan can tell */
    bool indexes_partial; /* it is the index of a partial gather */
    bool is_folded;
    bool is_joined;
    bool is_loose;  /* a user cannot share its tasks, so storing it would take memory for every entry */
    bool looks_up;  /* it has a sparse operand's dense shape */
    int depth;      /* of the joins that are written as its parts */
    int cost, size; /* of computing it in place */
    holding held;
} usage;

typedef struct finder {
    kn_planner *p;
    kn_roots roots;
    usage *usages;
    kn_buffer *scalars;
} finder;

int64_t *kn_c_strides(kn_arena *arena, const kn_tensor *tensor) {
    int64_t *strides = KN_NEW(arena, int64_t, tensor->rank);
    int64_t stride = kn_size(tensor->dtype);
    for (int i = tensor->rank - 1; i >= 0; i--) {
        strides[i] = stride;
        stride *= tensor->shape[i];
    }
    return strides;
}

static kn_buffer *operand_buffer(kn_planner *p, kn_home home, size_t index, const char *name) {
    kn_buffer *buffer = KN_NEW(p->arena, kn_buffer, 1);
    *buffer = (kn_buffer){home, index, .name = name};
    return buffer;
}

static kn_location temporary_for(kn_planner *p, const kn_tensor *tensor, bool in_c_order) {
    int64_t *strides = kn_c_strides(p->arena, tensor);
    if (!in_c_order) kn_dense_strides(tensor, strides);
    return (kn_location){kn_temporary_new(p, kn_element_count(tensor), tensor->dtype, tensor->name), 0,
                         strides};
}

static void count_uses(finder *f) {
    const kn_lowered *lowered = f->p->request->lowered;
    for (size_t i = 0; i < f->p->request->output_count; i++)
        f->usages[lowered->outputs[i]->id].count += kn_element_count(lowered->outputs[i]) > 0;
    for (size_t id = lowered->tensor_count; id-- > 0;) {
        const kn_tensor *tensor = lowered->tensors[id];
        const usage *own = &f->usages[id];
        bool is_view = tensor->is_view;
        for (int i = 0; own->count && i < tensor->arg_count; i++) {
            usage *arg = &f->usages[tensor->args[i]->id];
            arg->count += is_view ? own->count : 1;
            bool joins = tensor->kind == KN_TENSOR_JOIN;
            arg->is_joined |= joins;
            arg->is_broadcast |= (!joins && kn_element_count(tensor) > kn_element_count(tensor->args[i])) ||
                                 (is_view && own->is_broadcast);
            arg->gains_axes |= is_view && tensor->rank > tensor->args[i]->rank;
            arg->indexes_partial |= is_view ? own->indexes_partial : tensor->is_partial && i > 0;
            arg->is_folded |= tensor->kind == KN_TENSOR_FOLD;
            bool sums_entries = tensor->kind == KN_TENSOR_REDUCE && !tensor->segments;
            arg->is_loose |= tensor->args[i]->segments &&
                             (tensor->kind == KN_TENSOR_UPDATE
                                  ? tensor->accumulates
                                  : sums_entries || (tensor->kind != KN_TENSOR_FOLD && own->is_loose));
        }
    }
}

static bool is_dense(const kn_tensor *tensor, const int64_t *strides) {
    int64_t span = kn_size(tensor->dtype);
    for (int i = 0; i < tensor->rank; i++) {
        if (tensor->shape[i] > 1 && strides[i] <= 0) return false;
        span += strides[i] * (tensor->shape[i] - 1);
    }
    return span == kn_element_count(tensor) * kn_size(tensor->dtype);
}

static bool is_in_c_order(kn_arena *arena, const kn_tensor *tensor, const int64_t *strides) {
    const int64_t *wanted = kn_c_strides(arena, tensor);
    for (int i = 0; i < tensor->rank; i++) {
        if (tensor->shape[i] > 1 && strides[i] != wanted[i]) return false;
    }
    return true;
}

/* The strides of a view's source, if the view only reorders its axes. Else NULL. */
static const int64_t *source_strides(kn_arena *arena, const kn_tensor *view, const int64_t *strides) {
    const kn_tensor *source = view->args[0];
    int64_t *found = KN_NEW(arena, int64_t, source->rank);
    for (int i = 0; i < view->rank; i++) {
        if (view->shape[i] == 1) continue;
        if (kn_step_along(*view->map, i) != 1) return NULL;
        found[kn_source_axis(*view->map, i)] = strides[i];
    }
    return kn_element_count(view) == kn_element_count(source) ? found : NULL;
}

/* Has a tensor computed right into an output. Other stages then read it there, for which it must be dense. */
static bool claim(finder *f, const kn_tensor *tensor, kn_location output) {
    kn_arena *arena = f->p->arena;
    bool general = f->p->request->general;
    if (tensor->is_view) {
        output.strides = general ? NULL : source_strides(arena, tensor, output.strides);
        tensor = tensor->args[0];
        if (!output.strides) return false;
    }
    kn_root *root = &f->roots.tensors[tensor->id];
    bool fits = tensor->kind == KN_TENSOR_RESHAPE ? !general && is_in_c_order(arena, tensor, output.strides)
                                                  : tensor->arg_count > 0;
    bool is_shared = f->usages[tensor->id].count > 1;
    if (!fits || root->is_computed || (is_shared && !general && !is_dense(tensor, output.strides)))
        return false;
    *root = (kn_root){output, true};
    return true;
}

static void place_output(finder *f, size_t index) {
    const kn_plan_request *request = f->p->request;
    const kn_tensor *tensor = request->lowered->outputs[index];
    kn_buffer *buffer = operand_buffer(f->p, KN_HOME_OUTPUT, index, request->output_names[index]);
    kn_location location = {buffer, 0, request->outputs[index].strides};
    f->roots.finals[index] = location;
    if (kn_element_count(tensor) == 0) return;
    if (f->p->detours && request->aliases[request->input_count + index])
        location = temporary_for(f->p, tensor, request->general);
    f->roots.outputs[index] = location;
    f->roots.needs_copy[index] = !claim(f, tensor, location);
}

kn_location kn_mapped_location(kn_arena *arena, kn_location location, kn_index_map map,
                               const kn_tensor *reader) {
    int64_t *strides = KN_NEW(arena, int64_t, reader->rank);
    location.offset += kn_index_map_onto_strides(arena, map, location.strides, strides).offset;
    location.strides = strides;
    return location;
}

/* An index into an axis of extent 1 can only be 0, so that axis gets no stride. */
static kn_location view_location(kn_arena *arena, const kn_tensor *view, kn_location source) {
    return kn_mapped_location(arena, source, kn_index_map_without_axes(arena, *view->map, kn_unit_axes(view)),
                              view);
}

/* The strides under which memory reads as the reshaped tensor, or NULL if there are none. */
static const int64_t *reshaped_strides(kn_arena *arena, const kn_tensor *reshape,
                                       const int64_t *old_strides) {
    const kn_tensor *old = reshape->args[0];
    int64_t *strides = KN_NEW(arena, int64_t, reshape->rank);
    int next = old->rank - 1;
    int64_t left = 1, stride = 0; /* of the evenly spaced run that is being dealt out */
    for (int i = reshape->rank - 1; i >= 0; i--) {
        for (; left % reshape->shape[i] != 0; next--) {
            if (left == 1)
                stride = old_strides[next];
            else if (old->shape[next] > 1 && old_strides[next] != stride * left)
                return NULL;
            left *= old->shape[next];
        }
        strides[i] = stride;
        left /= reshape->shape[i];
        stride *= reshape->shape[i];
    }
    return strides;
}

/* Then a value for each row is spread over the entries, and what is to be folded is stored, each by a light
 * stage. The costly work between them needs no rows, and so fills whole vectors. */
static bool has_short_rows(const kn_tensor *tensor) {
    const kn_segments *segments = tensor->segments;
    return segments && kn_element_count(tensor) == segments->entries &&
           segments->entries < KN_SHORT_ROW * segments->count;
}

static void measure_in_place(finder *f, const kn_tensor *map) {
    usage *own = &f->usages[map->id];
    own->cost = map->kind == KN_TENSOR_MAP    ? kn_ops[map->op].cost
                : map->kind == KN_TENSOR_FIND ? KN_FIND_COST
                                              : 1;
    own->size = 1;
    own->looks_up = map->kind == KN_TENSOR_FIND && !map->segments;
    for (int i = 0; i < map->arg_count; i++) {
        const usage *arg = &f->usages[map->args[i]->id];
        own->cost += arg->cost;
        /* The indices that find a sparse matrix's entries are few, and shared. A program's own are not. */
        bool is_sparse_index =
            map->kind != KN_TENSOR_MAP && i > 0 && (map->segments || map->args[0]->segments);
        own->size += is_sparse_index ? 0 : arg->size;
        own->looks_up |= arg->looks_up;
        own->held.count += is_sparse_index ? 0 : arg->held.count;
        own->held.bytes += arg->held.bytes;
    }
}

static bool is_worth_storing(finder *f, const kn_tensor *map) {
    measure_in_place(f, map);
    if (map->is_partial) return false;
    const usage *own = &f->usages[map->id];
    if (own->size > (own->indexes_partial ? KN_INDEX_TERMS : KN_STATEMENT_TERMS) || kn_is_copy(map))
        return true;
    if (own->is_loose || own->looks_up) return false;
    if (f->p->request->general)
        return own->count > 1 || own->held.count > KN_HELD_TEMPORARIES ||
               (own->gains_axes && own->cost > KN_BROADCAST_COST);
    if (has_short_rows(map) && (own->is_folded || (kn_is_gather(map) && map->arg_count == 1))) return true;
    if (f->p->is_frugal && own->held.bytes >= 2 * (double)kn_element_count(map) * kn_size(map->dtype))
        return true;
    return (own->count > 1 && own->cost > KN_REPEATABLE_COST) ||
           (own->is_broadcast && own->cost > KN_BROADCAST_COST);
}

static kn_root reshape_root(finder *f, const kn_tensor *reshape) {
    kn_location source = f->roots.tensors[reshape->args[0]->id].location;
    if (source.buffer && !f->p->request->general) {
        source.strides = reshaped_strides(f->p->arena, reshape, source.strides);
        if (source.strides) return (kn_root){source, false};
    }
    return (kn_root){temporary_for(f->p, reshape, true), true};
}

/* Entries come first in memory, so that a task's are one run. */
static kn_root stored_root(kn_planner *p, const kn_tensor *tensor) {
    return (kn_root){temporary_for(p, tensor, p->request->general || tensor->segments), true};
}

/* A join that is only a part of another is written straight into that, up to a depth. */
static kn_root join_root(finder *f, const kn_tensor *join) {
    usage *own = &f->usages[join->id];
    for (int i = 0; i < join->arg_count; i++) {
        if (join->args[i]->kind == KN_TENSOR_JOIN)
            own->depth = KN_MAX(own->depth, f->usages[join->args[i]->id].depth + 1);
    }
    if (own->is_joined && own->count == 1 && own->depth < KN_JOIN_DEPTH) return (kn_root){0};
    own->depth = 0;
    return stored_root(f->p, join);
}

static kn_root view_root(finder *f, const kn_tensor *view) {
    kn_location source = f->roots.tensors[view->args[0]->id].location;
    return (kn_root){source.buffer ? view_location(f->p->arena, view, source) : source};
}

static kn_root table_root(kn_planner *p, const kn_tensor *table) {
    kn_buffer *buffer = operand_buffer(p, KN_HOME_TABLE, table->table->index, table->name);
    buffer->bytes = kn_element_count(table) * kn_size(table->dtype);
    return (kn_root){{buffer, 0, kn_c_strides(p->arena, table)}};
}

static kn_root root_of(finder *f, const kn_tensor *tensor) {
    kn_planner *p = f->p;
    if (tensor->is_view) return view_root(f, tensor);
    switch (tensor->kind) {
    case KN_TENSOR_INPUT:
        return (kn_root){{operand_buffer(p, KN_HOME_INPUT, tensor->index, tensor->name), 0,
                          p->request->inputs[tensor->index].strides}};
    case KN_TENSOR_SCALAR: return (kn_root){{f->scalars, (int64_t)(tensor->index * sizeof(uint64_t))}};
    case KN_TENSOR_JOIN: return join_root(f, tensor);
    case KN_TENSOR_RESHAPE: return reshape_root(f, tensor);
    case KN_TENSOR_TABLE: return table_root(p, tensor);
    case KN_TENSOR_MAP:
    case KN_TENSOR_READ:
    case KN_TENSOR_FIND: return is_worth_storing(f, tensor) ? stored_root(p, tensor) : (kn_root){0};
    case KN_TENSOR_REDUCE:
    case KN_TENSOR_FOLD:
    case KN_TENSOR_UPDATE: return stored_root(p, tensor);
    default: return (kn_root){0};
    }
}

static void place_tensor(finder *f, const kn_tensor *tensor) {
    kn_root *root = &f->roots.tensors[tensor->id];
    usage *own = &f->usages[tensor->id];
    if (!root->is_computed) *root = root_of(f, tensor);
    if (tensor->is_view) {
        own->cost = f->usages[tensor->args[0]->id].cost;
        own->size = f->usages[tensor->args[0]->id].size;
        own->looks_up = f->usages[tensor->args[0]->id].looks_up;
        own->held = f->usages[tensor->args[0]->id].held;
    } else if (!kn_is_pointwise(tensor) || root->is_computed) {
        own->looks_up = false;
        own->cost = tensor->rank > 0;
        own->size = 1;
        const kn_buffer *buffer = root->location.buffer;
        bool is_temporary = buffer && buffer->home == KN_HOME_TEMPORARY;
        own->held = is_temporary ? (holding){1, (double)buffer->bytes} : (holding){0};
    }
}

kn_roots kn_find_roots(kn_planner *p) {
    const kn_lowered *lowered = p->request->lowered;
    size_t output_count = p->request->output_count;
    finder f = {
        p,
        {KN_NEW(p->arena, kn_root, lowered->tensor_count), KN_NEW(p->arena, kn_location, output_count),
         KN_NEW(p->arena, kn_location, output_count), KN_NEW(p->arena, bool, output_count)},
        KN_NEW(p->arena, usage, lowered->tensor_count),
        operand_buffer(p, KN_HOME_SCALARS, 0, "scalar"),
    };
    count_uses(&f);
    for (size_t i = 0; i < output_count; i++) place_output(&f, i);
    for (size_t id = 0; id < lowered->tensor_count; id++) {
        if (f.usages[id].count) place_tensor(&f, lowered->tensors[id]);
    }
    return f.roots;
}
