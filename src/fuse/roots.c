/* Outputs, reductions, scatters and joins are always stored. Elementwise work and gathers are stored only if
 * that is cheaper than computing them at each use, or if an expression would grow too large to compile. In
 *
 *     e = exp(x - max(x)); e / sum(e)
 *
 * the roots are the maximum, `e`, the sum and the output. The subtraction is computed inside `e`.
 *
 * One pass from the outputs back finds how each tensor is used. A second, forward, makes the decisions. */
#include "fuse/locations.h"
#include "fuse/measure.h"
#include "fuse/versions.h"
#include "ir/layout.h"

enum { DEEPEST_JOIN = 256 }; /* of joins that are written straight into each other, by a recursion */

/* A pad has no terms away from its edges, but about ten at them. */
enum { DEEPEST_PAD = 8 };

/* Uses through a view count as uses of its source. */
typedef struct usage {
    uint32_t count;
    bool is_broadcast : 1;
    bool indexes_partial : 1; /* it is the index of a partial gather */
    bool is_multiplied : 1;   /* it is a product's multiplication, or a view that is one of its factors */
    bool is_packable : 1;     /* such a view broadcasts it, and packing will compute it once for all points */
    bool is_folded : 1;
    bool is_joined : 1;
    /* It runs over a sparse matrix's entries, and a user cannot share its tasks. So storing it would take
     * memory for every entry, and not for one tile. */
    bool outlives_tasks : 1;
    bool is_scattered : 1; /* it is computed for a dense scatter, whose tasks no other stage can share */
    uint16_t join_depth;   /* of the joins that are written as its parts */
} usage;

/* What computing a tensor inside a user's stage takes, down to the roots that it loads */
typedef struct expression {
    int cost, terms;
    int pad_depth;         /* the most pads that lie one within another */
    double held_bytes;     /* of the temporaries that it loads. One that it loads twice counts twice. */
    double read_bytes;     /* of all that it loads, counted in the same way */
    uint32_t expiry;       /* the time of the first update that overwrites something that it loads, or 0 */
    bool has_sparse_shape; /* it looks up entries at every element of a sparse matrix's dense shape */
} expression;

typedef struct finder {
    kn_fusion *fusion;
    kn_roots roots;
    usage *usages; /* these go by a tensor's id */
    expression *expressions;
    const kn_lifetime *lifetimes; /* NULL if there are no updates */
} finder;

/* Uses */

static bool makes_operand_outlive_tasks(const kn_tensor *user, const usage *own) {
    if (user->kind == KN_TENSOR_UPDATE) return user->accumulates;
    bool reduces_all_entries = user->kind == KN_TENSOR_REDUCE && !user->segments;
    return reduces_all_entries || (user->kind != KN_TENSOR_FOLD && own->outlives_tasks);
}

/* Whether its stage will be a product (product.h). */
static bool is_product(const kn_tensor *tensor) {
    return tensor->kind == KN_TENSOR_REDUCE && tensor->reduction == KN_REDUCE_SUM &&
           kn_are_product_terms(tensor->args[0], tensor->reduced);
}

static bool packs_factors(const finder *f) {
    const kn_tuning *tuning = f->fusion->request->tuning;
    return kn_allows(tuning, KN_RULE_PRODUCT_AXES) && kn_allows(tuning, KN_RULE_PACK_FACTORS);
}

static void count_use(finder *f, const kn_tensor *user, int position) {
    const kn_tensor *operand = user->args[position];
    const usage *own = &f->usages[user->id];
    usage *used = &f->usages[operand->id];
    bool only_moves = user->is_view || user->kind == KN_TENSOR_PAD;
    used->count += only_moves ? own->count : 1;
    bool serves_product = own->is_multiplied && own->count == 1;
    used->is_multiplied = serves_product ? !user->is_view : is_product(user) && packs_factors(f);
    if (user->kind == KN_TENSOR_JOIN)
        used->is_joined = true;
    else if (serves_product && user->is_view)
        used->is_packable = true;
    else if (user->kind != KN_TENSOR_PAD && user->kind != KN_TENSOR_UPDATE && user->shape != operand->shape &&
             kn_element_count(user) > kn_element_count(operand))
        used->is_broadcast = true;
    used->is_broadcast |= only_moves && own->is_broadcast;
    used->indexes_partial |= user->is_view ? own->indexes_partial : user->is_partial && position > 0;
    used->is_folded |= user->kind == KN_TENSOR_FOLD;
    bool scatters = user->kind == KN_TENSOR_UPDATE && !kn_is_assignment(user) && position > 0;
    used->is_scattered |= !operand->segments && (scatters || (own->is_scattered && kn_is_pointwise(user)));
    used->outlives_tasks |= operand->segments && makes_operand_outlive_tasks(user, own);
}

static void count_uses(finder *f) {
    const kn_lowered *lowered = f->fusion->request->lowered;
    for (size_t i = 0; i < f->fusion->request->output_count; i++) {
        if (kn_element_count(lowered->outputs[i]) > 0) f->usages[lowered->outputs[i]->id].count++;
    }
    for (size_t id = lowered->tensor_count; id-- > 0;) {
        const kn_tensor *tensor = lowered->tensors[id];
        for (int i = 0; f->usages[id].count && i < tensor->arg_count; i++) count_use(f, tensor, i);
    }
}

/* Locations */

static kn_buffer *operand_buffer(kn_fusion *fusion, kn_home home, size_t index, const char *name) {
    kn_buffer *buffer = KN_NEW(fusion->arena, kn_buffer, 1);
    *buffer = (kn_buffer){home, .index = index, .name = name};
    return buffer;
}

/* In C order, or else in the order that NumPy would give the tensor. */
static kn_location temporary_for(kn_fusion *fusion, const kn_tensor *tensor, bool in_c_order) {
    int64_t *strides = kn_c_strides(fusion->arena, tensor);
    if (!in_c_order) kn_dense_strides(tensor, strides);
    return (kn_location){kn_temporary_new(fusion, kn_element_count(tensor), tensor->dtype, tensor->name), 0,
                         strides};
}

static void set_root(finder *f, const kn_tensor *tensor, kn_root root) {
    f->roots.tensors[tensor->id] = KN_COPY(f->fusion->arena, &root, 1);
}

/* The earlier versions of an update go to the same place, as far back as they are stored in any case. */
static void hand_down(finder *f, const kn_tensor *tensor, kn_location location) {
    while (f->lifetimes && tensor->kind == KN_TENSOR_UPDATE) {
        const kn_tensor *origin = kn_origin_of(f->lifetimes, tensor);
        bool is_stored = origin->kind == KN_TENSOR_UPDATE || origin->kind == KN_TENSOR_JOIN ||
                         origin->kind == KN_TENSOR_REDUCE || origin->kind == KN_TENSOR_SCAN;
        if (f->lifetimes[origin->id].heir != tensor || !is_stored || origin->segments ||
            f->roots.tensors[origin->id])
            return;
        set_root(f, origin, (kn_root){location, .is_computed = true});
        tensor = origin;
    }
}

/* Has a tensor computed right into an output, if it can be. Other stages then read it there, for which the
 * output must be dense. */
static bool compute_into(finder *f, const kn_tensor *tensor, kn_location output) {
    if (tensor->is_view) {
        output.strides = kn_strides_behind_view(f->fusion->arena, tensor, output.strides);
        tensor = tensor->args[0];
        if (!output.strides) return false;
    }
    bool is_leaf = tensor->arg_count == 0, has_other_uses = f->usages[tensor->id].count > 1;
    has_other_uses &= tensor->kind != KN_TENSOR_UPDATE; /* which is never read tile by tile */
    if (is_leaf || f->roots.tensors[tensor->id] ||
        (has_other_uses && !kn_lies_densely(tensor, output.strides)))
        return false;
    if (tensor->kind == KN_TENSOR_RESHAPE && !kn_lies_in_c_order(tensor, output.strides)) return false;
    set_root(f, tensor, (kn_root){output, .is_computed = true});
    hand_down(f, tensor, output);
    return true;
}

static void route_output(finder *f, size_t index) {
    const kn_plan_request *request = f->fusion->request;
    const kn_tensor *tensor = request->lowered->outputs[index];
    if (kn_element_count(tensor) == 0) return;
    kn_output_route *route = &f->roots.outputs[index];
    kn_buffer *buffer = operand_buffer(f->fusion, KN_HOME_OUTPUT, index, request->output_names[index]);
    route->final = (kn_location){buffer, 0, request->outputs[index].strides};
    kn_fusion *fusion = f->fusion;
    bool may_update = fusion->detours != KN_DETOUR_ALL && kn_allows(request->tuning, KN_RULE_IN_PLACE) &&
                      !f->roots.tensors[tensor->id];
    const kn_tensor *input = may_update ? kn_input_updated_in_place(request, f->lifetimes, index) : NULL;
    bool overlaps = !input && request->aliases && request->aliases[request->input_count + index];
    bool takes_detour =
        fusion->detours == KN_DETOUR_ALL || (fusion->detours == KN_DETOUR_OVERLAPS && overlaps);
    route->first = takes_detour ? temporary_for(fusion, tensor, false) : route->final;
    route->first.buffer->is_on_detour = takes_detour;
    route->needs_copy = tensor != input && !compute_into(f, tensor, route->first);
    if (!input) return;
    /* The input is read as the output's first version. */
    set_root(f, input, (kn_root){route->final});
    buffer->is_filled = true;
    if (!fusion->is_updated_in_place)
        fusion->is_updated_in_place = KN_NEW(fusion->arena, bool, request->output_count);
    fusion->is_updated_in_place[index] = true;
}

/* Entries come first in memory, so that a task's are one run. */
static void store(finder *f, const kn_tensor *tensor) {
    bool in_c_order = tensor->segments || tensor->kind == KN_TENSOR_RESHAPE || is_product(tensor);
    set_root(f, tensor, (kn_root){temporary_for(f->fusion, tensor, in_c_order), .is_computed = true});
}

/* Decisions */

static double bytes_of(const kn_tensor *tensor) {
    return (double)kn_element_count(tensor) * kn_size(tensor->dtype);
}

static expression expression_of(const finder *f, const kn_tensor *tensor) {
    expression own = {.cost = 1, .terms = 1};
    if (tensor->kind == KN_TENSOR_MAP) own.cost = kn_ops[tensor->op].cost;
    if (tensor->kind == KN_TENSOR_PAD) own.cost = own.terms = 0; /* away from its edges */
    if (tensor->kind == KN_TENSOR_FIND) own.cost = KN_FIND_COST;
    own.has_sparse_shape = tensor->kind == KN_TENSOR_FIND && !tensor->segments;
    for (int i = 0; i < tensor->arg_count; i++) {
        const expression *operand = &f->expressions[tensor->args[i]->id];
        /* The indices that find a sparse matrix's entries are few, and shared. A program's own are not. */
        bool is_sparse_index =
            tensor->kind != KN_TENSOR_MAP && i > 0 && (tensor->segments || tensor->args[0]->segments);
        if (!is_sparse_index) own.terms += operand->terms;
        own.cost += operand->cost;
        own.pad_depth = KN_MAX(own.pad_depth, operand->pad_depth + (tensor->kind == KN_TENSOR_PAD));
        own.held_bytes += operand->held_bytes;
        own.read_bytes += operand->read_bytes;
        own.has_sparse_shape |= operand->has_sparse_shape;
    }
    return own;
}

/* With short rows, one light stage spreads a value for each row over the entries, and another folds the
 * results. The costly work between them then needs no rows, and so fills whole vectors. */
static bool borders_work_on_short_rows(const finder *f, const kn_tensor *tensor, expression own) {
    const kn_thresholds *thresholds = f->fusion->thresholds;
    const kn_segments *segments = tensor->segments;
    if (!segments || kn_element_count(tensor) != segments->entries ||
        !kn_has_short_rows(thresholds, segments))
        return false;
    if (kn_is_gather(tensor) && tensor->arg_count == 1) return true;
    return f->usages[tensor->id].is_folded &&
           (own.cost > thresholds->light_cost || !kn_has_even_short_rows(thresholds, segments));
}

static bool is_worth_storing(const finder *f, const kn_tensor *tensor, expression own) {
    const kn_thresholds *thresholds = f->fusion->thresholds;
    const usage *uses = &f->usages[tensor->id];
    if (tensor->is_partial) return false;
    if (tensor->kind == KN_TENSOR_PAD) return own.pad_depth > DEEPEST_PAD;
    int64_t most_terms = uses->indexes_partial ? thresholds->index_terms : thresholds->statement_terms;
    if (uses->is_packable) most_terms = KN_MIN(most_terms, thresholds->statement_terms / 2 - 1);
    if (own.terms > most_terms || kn_is_copy(tensor)) return true;
    if (uses->outlives_tasks || own.has_sparse_shape) return false;
    if (borders_work_on_short_rows(f, tensor, own)) return true;
    /* A frugal plan stores a value early if that frees twice its size. */
    if (f->fusion->thrift.is_frugal && own.held_bytes >= 2 * bytes_of(tensor)) return true;
    if (f->fusion->thrift.is_recomputed && f->fusion->thrift.is_recomputed[tensor->id]) return false;
    int64_t repeatable_cost = uses->is_scattered ? 4 * thresholds->remade_cost : thresholds->repeatable_cost;
    return (uses->count > 1 && own.cost > repeatable_cost) ||
           (uses->is_broadcast && own.cost > thresholds->broadcast_cost);
}

/* Writing a value to memory and reading it back costs more than a little arithmetic on operands that are no
 * larger. */
static bool is_cheaper_than_memory(const finder *f, const kn_tensor *tensor, expression own) {
    const kn_thresholds *thresholds = f->fusion->thresholds;
    const usage *uses = &f->usages[tensor->id];
    return bytes_of(tensor) >= (double)thresholds->streaming_bytes && !tensor->segments &&
           !uses->is_broadcast && own.read_bytes < 1.5 * bytes_of(tensor) &&
           (uses->count - 1) * (int64_t)own.cost <= thresholds->remade_cost;
}

static void place_pointwise(finder *f, const kn_tensor *tensor) {
    expression own = f->expressions[tensor->id] = expression_of(f, tensor);
    if (!is_worth_storing(f, tensor, own)) return;
    store(f, tensor);
    if (is_cheaper_than_memory(f, tensor, own))
        f->roots.tensors[tensor->id]->location.buffer->cheap_value = tensor;
}

static void place_view(finder *f, const kn_tensor *view) {
    kn_arena *arena = f->fusion->arena;
    kn_location source = kn_location_of(&f->roots, view->args[0]);
    if (!source.buffer) return;
    /* An index into an axis of extent 1 can only be 0, so that axis gets no stride. */
    kn_index_map map = kn_index_map_without_axes(arena, *view->map, kn_unit_axes(view));
    set_root(f, view, (kn_root){kn_mapped_location(arena, source, map, view)});
}

static void place_reshape(finder *f, const kn_tensor *reshape) {
    kn_location source = kn_location_of(&f->roots, reshape->args[0]);
    if (source.buffer) source.strides = kn_reshaped_strides(f->fusion->arena, reshape, source.strides);
    if (source.buffer && source.strides)
        set_root(f, reshape, (kn_root){source});
    else
        store(f, reshape);
}

/* A join that is only a part of another is written straight into that. */
static void place_join(finder *f, const kn_tensor *join) {
    usage *own = &f->usages[join->id];
    int depth = 0;
    for (int i = 0; i < join->arg_count; i++) {
        if (join->args[i]->kind == KN_TENSOR_JOIN)
            depth = KN_MAX(depth, f->usages[join->args[i]->id].join_depth + 1);
    }
    if (own->is_joined && own->count == 1 && depth < DEEPEST_JOIN)
        own->join_depth = (uint16_t)depth;
    else
        store(f, join);
}

static void place_input(finder *f, const kn_tensor *input) {
    kn_buffer *buffer = operand_buffer(f->fusion, KN_HOME_INPUT, input->index, input->name);
    set_root(f, input, (kn_root){{buffer, 0, f->fusion->request->inputs[input->index].strides}});
}

static void place_table(finder *f, const kn_tensor *table) {
    kn_buffer *buffer = operand_buffer(f->fusion, KN_HOME_TABLE, table->table->index, table->name);
    buffer->bytes = kn_element_count(table) * kn_size(table->dtype);
    set_root(f, table, (kn_root){{buffer, 0, kn_c_strides(f->fusion->arena, table)}});
}

static void place(finder *f, const kn_tensor *tensor) {
    switch (tensor->kind) {
    case KN_TENSOR_INPUT: place_input(f, tensor); break;
    case KN_TENSOR_TABLE: place_table(f, tensor); break;
    case KN_TENSOR_RESHAPE: place_reshape(f, tensor); break;
    case KN_TENSOR_JOIN: place_join(f, tensor); break;
    case KN_TENSOR_READ: (tensor->is_view ? place_view : place_pointwise)(f, tensor); break;
    case KN_TENSOR_MAP:
    case KN_TENSOR_PAD:
    case KN_TENSOR_FIND: place_pointwise(f, tensor); break;
    case KN_TENSOR_REDUCE:
    case KN_TENSOR_SCAN:
    case KN_TENSOR_FOLD: store(f, tensor); break;
    case KN_TENSOR_UPDATE:
        if (!f->lifetimes || !f->lifetimes[tensor->id].is_absorbed) store(f, tensor);
        break;
    default: break;
    }
}

/* To its users, a tensor that is not computed inside them is one load. */
static expression load_of(const kn_tensor *tensor, const kn_root *root) {
    bool is_temporary = root && root->location.buffer->home == KN_HOME_TEMPORARY;
    return (expression){.cost = tensor->rank > 0,
                        .terms = 1,
                        .held_bytes = is_temporary ? (double)root->location.buffer->bytes : 0,
                        .read_bytes = bytes_of(tensor)};
}

/* Of a tensor that has a place of its own. A temporary goes on to its heir, unless that has a place already.
 */
static uint32_t hand_on(finder *f, const kn_tensor *tensor, const kn_root *root) {
    const kn_tensor *heir = f->lifetimes[tensor->id].heir;
    if (!heir) return 0;
    kn_buffer *buffer = root->location.buffer;
    if (!f->roots.tensors[heir->id] && buffer->home == KN_HOME_TEMPORARY && !buffer->is_on_detour) {
        buffer->cheap_value = NULL;
        set_root(f, heir, *root);
    }
    const kn_root *next = f->roots.tensors[heir->id];
    return next && next->location.buffer == buffer ? heir->id : 0;
}

/* A value that is computed at its uses must be stored instead, if an update overwrites its operands first. */
static uint32_t keep_from_expiring(finder *f, const kn_tensor *tensor) {
    const kn_root *root = f->roots.tensors[tensor->id];
    if (!root || !root->is_computed) {
        uint32_t expiry = 0;
        for (int i = 0; i < tensor->arg_count; i++) {
            uint32_t other = f->expressions[tensor->args[i]->id].expiry;
            if (other && (!expiry || other < expiry)) expiry = other;
        }
        bool is_late =
            expiry && f->lifetimes[tensor->id].last_use > expiry && !f->lifetimes[tensor->id].is_absorbed;
        if (!is_late) return root && tensor->kind == KN_TENSOR_INPUT ? hand_on(f, tensor, root) : expiry;
        store(f, tensor);
    }
    return hand_on(f, tensor, f->roots.tensors[tensor->id]);
}

static void visit(finder *f, const kn_tensor *tensor) {
    if (!f->roots.tensors[tensor->id]) place(f, tensor);
    uint32_t expiry = f->lifetimes ? keep_from_expiring(f, tensor) : 0;
    const kn_root *root = f->roots.tensors[tensor->id];
    if (tensor->is_view)
        f->expressions[tensor->id] = f->expressions[tensor->args[0]->id];
    else if (root || !kn_is_pointwise(tensor))
        f->expressions[tensor->id] = load_of(tensor, root);
    f->expressions[tensor->id].expiry = expiry;
}

kn_roots kn_find_roots(kn_fusion *fusion) {
    const kn_plan_request *request = fusion->request;
    size_t count = request->lowered->tensor_count;
    finder f = {
        fusion,
        {KN_NEW(fusion->arena, const kn_root *, count),
         KN_NEW(fusion->arena, kn_output_route, request->output_count),
         operand_buffer(fusion, KN_HOME_SCALARS, 0, "scalar")},
        KN_NEW(request->fleeting, usage, count),
        KN_NEW(request->fleeting, expression, count),
        kn_find_lifetimes(request),
    };
    fusion->has_updates = f.lifetimes != NULL;
    count_uses(&f);
    for (size_t i = 0; i < request->output_count; i++) route_output(&f, i);
    for (size_t id = 0; id < count; id++) {
        if (f.usages[id].count) visit(&f, request->lowered->tensors[id]);
    }
    kn_arena_reset(request->fleeting);
    return f.roots;
}
