/* Lowers the nodes in order, and starts a new section before one that would involve too many patterns, or
 * whose work would otherwise cost far more fused than stored. From then on, a *stand-in* with at most one
 * pattern takes the place of each value that an earlier section stores. The tensors serve only to decide
 * this; each section is later lowered as a program of its own. */
#include "numpy/cuts.h"

#include "ir/view.h"
#include "numpy/functions.h"
#include "rewrite/sparse/recipes.h"

#include <math.h>

enum {
    /* In the support of one matrix. Each further pattern takes three index arrays as long as the result. */
    MOST_PATTERNS = 4,
    /* Selections of rows or columns, one from another. Each is a copy, which lasts until the section ends. */
    MOST_PICKS_IN_A_ROW = 4,
    /* Each computed list of rows takes a prelude, which lowers the whole section again. */
    MOST_PICKS_IN_A_SECTION = 32,
    /* Operations in a row before an index, which sinks through them by recursion. */
    MOST_OPERATIONS = 200,
    /* The reduction of a union visits each pattern, and repeats the operations before it for each. */
    MOST_VISITS = 2,
    MOST_OPERATIONS_TO_REPEAT = 8,
    /* Limits for a value that can only be stored dense. That may take far more memory than any operand, so
     * it is a last resort. */
    MOST_PATTERNS_IN_DENSE = 128,
    MOST_PICKS_IN_DENSE = 32
};

/* How much work lies between a tensor and the arrays that are stored. A *pick* is a SELECT. */
typedef struct history {
    int operations, picks; /* along the longest chains of tensors that have a support */
    bool reads_arrays;     /* and not only numbers and ranges */
} history;

typedef struct cutter {
    kn_lowerer lowerer;
    kn_map *dense_shapes; /* of the matrices that the caller holds dense */
    kn_node_fate *fates;  /* these two have an item for each node */
    bool *awaits_stand_in;
    KN_LIST(history) histories; /* for each tensor */
    kn_map sparse_shapes;
    uint32_t section;
    int picks; /* in this section */
} cutter;

/* The tensor that a node stands for, or NULL. */
static const kn_tensor *tensor_of(const cutter *c, const kn_expr *node) {
    return node && c->lowerer.objects[node->id].kind == KN_OBJECT_TENSOR ? c->lowerer.objects[node->id].tensor
                                                                         : NULL;
}

static const kn_support *support_of(cutter *c, const kn_tensor *tensor) {
    return tensor ? kn_sparsity_of(&c->lowerer.analysis, tensor)->support : NULL;
}

static size_t argument_count(const kn_expr *node) {
    return node->kind == KN_EXPR_CALL ? kn_expr_argument_count(node) : 0;
}

static const kn_expr *argument_of(const cutter *c, const kn_expr *node, size_t position) {
    return kn_expr_argument(c->lowerer.request->graph, node, position);
}

/* The flag that says whether a set of matrices' shapes has this one or its transpose. */
static size_t *shape_mark(cutter *c, kn_map *shapes, int64_t rows, int64_t columns) {
    int64_t key[] = {KN_MIN(rows, columns), KN_MAX(rows, columns)};
    return kn_map_at(c->lowerer.scratch, shapes, key, sizeof key);
}

/* Whether the caller holds a dense matrix of this size anyway. */
static bool is_affordable_dense(cutter *c, const kn_tensor *tensor) {
    return tensor->rank == 2 && *shape_mark(c, c->dense_shapes, tensor->shape[0], tensor->shape[1]);
}

/* Catches up with the tensors made so far. */
static void record_histories(cutter *c) {
    while (c->histories.count < c->lowerer.builder.tensors.count) {
        const kn_tensor *tensor = c->lowerer.builder.tensors.items[c->histories.count];
        history own = {.reads_arrays = tensor->kind == KN_TENSOR_INPUT};
        for (int i = 0; i < tensor->arg_count; i++) {
            history arg = c->histories.items[tensor->args[i]->id];
            own.reads_arrays |= arg.reads_arrays;
            if (!support_of(c, tensor)) continue;
            own.operations = KN_MAX(own.operations, arg.operations + (tensor->kind == KN_TENSOR_MAP));
            own.picks = KN_MAX(own.picks, arg.picks + (tensor->kind == KN_TENSOR_SELECT));
        }
        c->picks += tensor->kind == KN_TENSOR_SELECT && tensor->arg_count > 0;
        KN_PUSH(c->lowerer.scratch, c->histories, own);
    }
}

/* Whether a tensor is a matrix that its entries and one number describe. */
static bool is_compressible(cutter *c, const kn_tensor *tensor) {
    if (!support_of(c, tensor) || tensor->rank != 2) return false;
    const kn_sparsity *sparsity = kn_sparsity_of(&c->lowerer.analysis, tensor);
    return sparsity->is_known && !(kn_is_float(tensor->dtype) && isnan(sparsity->rest.real));
}

static bool is_computed_matrix(cutter *c, const kn_tensor *tensor) {
    return is_compressible(c, tensor) && kn_behind_view(tensor)->kind != KN_TENSOR_INPUT;
}

/* What a later section sees of a stored tensor: one pattern, or else a dense array of unknown values. */
static const kn_tensor *stand_in_for(cutter *c, const kn_tensor *tensor) {
    if (is_compressible(c, tensor)) return kn_stored_matrix(&c->lowerer.analysis, tensor);
    kn_builder *builder = &c->lowerer.builder;
    const kn_tensor *unknown =
        kn_tensor_cast(builder, kn_tensor_integer(builder, KERNA_INT64, 0), tensor->dtype);
    return kn_tensor_broadcast(builder, unknown, tensor->shape, tensor->rank);
}

/* Replaces the node's arguments that an earlier section stores. */
static void use_stand_ins(cutter *c, const kn_expr *node) {
    for (size_t i = 0; i < argument_count(node); i++) {
        const kn_expr *arg = argument_of(c, node, i);
        const kn_tensor *tensor = tensor_of(c, arg);
        if (!tensor || !c->awaits_stand_in[arg->id] || c->fates[arg->id].section == c->section) continue;
        const kn_tensor *stand_in = stand_in_for(c, tensor);
        record_histories(c);
        c->histories.items[stand_in->id] = (history){.reads_arrays = true};
        c->lowerer.objects[arg->id] = kn_object_of(stand_in);
        c->awaits_stand_in[arg->id] = false;
    }
}

static bool is_indexing(const cutter *c, const kn_expr *node) {
    const kn_builtin *row = kn_index_builtins;
    while (row->lower && row != kn_expr_builtin(c->lowerer.request->graph, node)) row++;
    return row->lower != NULL;
}

static bool is_too_deep_to_index(cutter *c, const kn_tensor *tensor, int most_picks) {
    history past = c->histories.items[tensor->id];
    return past.picks >= most_picks || past.operations > MOST_OPERATIONS;
}

/* Whether an argument must be stored before the node is lowered, which could itself take too long. Marks
 * those that are to be stored dense. */
static bool has_heavy_argument(cutter *c, const kn_expr *node) {
    bool found = false;
    for (size_t i = 0; i < argument_count(node); i++) {
        const kn_expr *arg = argument_of(c, node, i);
        const kn_tensor *tensor = tensor_of(c, arg);
        if (!support_of(c, tensor)) continue;
        bool is_indexed = i == 0 && is_indexing(c, node);
        found |= is_indexed && c->picks >= MOST_PICKS_IN_A_SECTION;
        if (is_compressible(c, tensor)) {
            /* An index is applied to each pattern of a union. Picking from a union of picks doubles them. */
            int most_picks = support_of(c, tensor)->pattern_count > 1 ? 1 : MOST_PICKS_IN_A_ROW;
            found |= is_indexed && is_too_deep_to_index(c, tensor, most_picks);
            continue;
        }
        int most_patterns = is_affordable_dense(c, tensor) ? MOST_PATTERNS : MOST_PATTERNS_IN_DENSE;
        if (support_of(c, tensor)->pattern_count > most_patterns ||
            (is_indexed && is_too_deep_to_index(c, tensor, MOST_PICKS_IN_DENSE))) {
            c->fates[arg->id].is_storable = c->awaits_stand_in[arg->id] = true;
            found = true;
        }
    }
    return found;
}

/* A reduction of a union visits each pattern in turn. It repeats the work before it, and searches the other
 * patterns for each entry. An argmin or argmax cannot follow the entries of a union at all. */
static bool is_costly_over_union(cutter *c, const kn_tensor *tensor) {
    const kn_support *support = tensor->kind == KN_TENSOR_REDUCE ? support_of(c, tensor->args[0]) : NULL;
    if (!support) return false;
    int visits = kn_cover_of(&c->lowerer.analysis, support).count;
    bool is_long = c->histories.items[tensor->args[0]->id].operations > MOST_OPERATIONS_TO_REPEAT;
    return visits > (kn_gives_position(tensor->reduction) || is_long ? 1 : MOST_VISITS);
}

/* Single elements, as in t[i, j], are read from the picked rows as if those were dense. The planner may store
 * a part of a longer computation, which would then take memory for every column. */
static bool reads_computed_elements(cutter *c, const kn_expr *node) {
    if (!argument_count(node) || !is_indexing(c, node) || support_of(c, tensor_of(c, node))) return false;
    const kn_tensor *matrix = tensor_of(c, argument_of(c, node, 0));
    return is_computed_matrix(c, matrix) && c->histories.items[matrix->id].operations > 1;
}

/* For a node that has just been lowered, to the tensors from `first_tensor` on. */
static bool gains_by_stored_arguments(cutter *c, const kn_expr *node, size_t first_tensor) {
    if (reads_computed_elements(c, node)) return true;
    bool can_store = false;
    for (size_t i = 0; i < argument_count(node); i++) {
        const kn_tensor *tensor = tensor_of(c, argument_of(c, node, i));
        can_store |= is_computed_matrix(c, tensor) && support_of(c, tensor)->pattern_count > 1;
    }
    if (!can_store) return false;
    for (size_t id = first_tensor; id < c->lowerer.builder.tensors.count; id++) {
        if (is_costly_over_union(c, c->lowerer.builder.tensors.items[id])) return true;
    }
    const kn_tensor *result = tensor_of(c, node);
    return is_computed_matrix(c, result) && support_of(c, result)->pattern_count > MOST_PATTERNS;
}

static void start_section(cutter *c) {
    c->section++;
    c->picks = 0;
}

static void lower_in_section(cutter *c, const kn_expr *node) {
    use_stand_ins(c, node);
    kn_lower_node(&c->lowerer, node);
    record_histories(c);
}

/* The argument that a node only shows in another way, as `t.T` does `t`; or NULL. */
static const kn_tensor *viewed_argument(const cutter *c, const kn_expr *node) {
    for (size_t i = 0; i < argument_count(node); i++) {
        const kn_tensor *arg = tensor_of(c, argument_of(c, node, i));
        if (arg && kn_behind_view(arg) == kn_behind_view(tensor_of(c, node))) return arg;
    }
    return NULL;
}

/* Marks a compressible matrix as one to store, should a later section need it. */
static void note_matrix(cutter *c, const kn_expr *node, const kn_tensor *matrix) {
    *shape_mark(c, &c->sparse_shapes, matrix->shape[0], matrix->shape[1]) = true;
    if (!is_computed_matrix(c, matrix)) return;
    c->awaits_stand_in[node->id] = true;
    kn_node_fate *fate = &c->fates[node->id];
    fate->is_storable = !is_computed_matrix(c, viewed_argument(c, node));
    const kn_sparsity *sparsity = kn_sparsity_of(&c->lowerer.analysis, matrix);
    if (!sparsity->is_sparse) fate->rest = KN_COPY(c->lowerer.scratch, &sparsity->rest, 1);
}

/* Some reasons for a cut show only once a node is lowered. It is then lowered again, in the new section. */
static void visit(cutter *c, const kn_expr *node) {
    c->lowerer.node = node;
    use_stand_ins(c, node);
    if (has_heavy_argument(c, node)) start_section(c);
    size_t first_tensor = c->lowerer.builder.tensors.count;
    lower_in_section(c, node);
    if (gains_by_stored_arguments(c, node, first_tensor)) {
        start_section(c);
        lower_in_section(c, node);
    }
    c->fates[node->id] = (kn_node_fate){c->section, .type = c->lowerer.objects[node->id].type};
    if (is_compressible(c, tensor_of(c, node))) note_matrix(c, node, tensor_of(c, node));
}

/* Whether any two of its axes have the extents of a sparse matrix. */
static bool has_sparse_shape(cutter *c, const kn_tensor *tensor) {
    for (int a = 0; a < tensor->rank; a++) {
        for (int b = 0; b < a; b++) {
            if (*shape_mark(c, &c->sparse_shapes, tensor->shape[a], tensor->shape[b])) return true;
        }
    }
    return false;
}

/* For a node with no support. Views, ranges and known values cost nothing to make again. Work of a sparse
 * matrix's shape, such as `u @ v.T`, may be needed at its entries alone, and too large to store. */
static bool is_worth_storing(cutter *c, const kn_expr *node, const kn_tensor *tensor) {
    const kn_tensor *source = kn_behind_view(tensor);
    if (source->kind == KN_TENSOR_INPUT || !c->histories.items[tensor->id].reads_arrays ||
        kn_sparsity_of(&c->lowerer.analysis, tensor)->is_known || viewed_argument(c, node))
        return false;
    bool reduces_entries = source->kind == KN_TENSOR_REDUCE && support_of(c, source->args[0]);
    return reduces_entries || is_affordable_dense(c, tensor) || !has_sparse_shape(c, tensor);
}

/* Adds the shapes of the dense results to `dense_shapes`. */
static kn_cuts find_cuts(const kn_lowering *given, kn_map *dense_shapes) {
    kn_arena *arena = given->arena;
    const kn_graph *graph = given->graph;
    kn_sparse_lowering sparse = {given->sparse->leaders,
                                 .patterns = KN_NEW(arena, size_t, graph->inputs.count)};
    kn_lowering request = {.graph = graph,
                           .thresholds = given->thresholds,
                           .inputs = given->inputs,
                           .outputs = given->outputs,
                           .arena = arena,
                           .lasting = arena,
                           .sparse = &sparse,
                           .target = given->target};
    size_t count = graph->node_count;
    cutter c = {.dense_shapes = dense_shapes,
                .fates = KN_NEW(arena, kn_node_fate, count),
                .awaits_stand_in = KN_NEW(arena, bool, count)};
    kn_lowerer_start(&c.lowerer, &request);
    for (const kerna_array *input = given->inputs; input < given->inputs + graph->inputs.count; input++) {
        if (!input->pattern && input->rank == 2)
            *shape_mark(&c, dense_shapes, input->shape[0], input->shape[1]) = true;
    }
    for (size_t id = 0; id < count; id++) visit(&c, kn_graph_node(graph, id));
    for (size_t id = 0; id < count; id++) {
        const kn_tensor *tensor = tensor_of(&c, kn_graph_node(graph, id));
        if (tensor && !support_of(&c, tensor) && !c.fates[id].is_storable)
            c.fates[id].is_storable = is_worth_storing(&c, kn_graph_node(graph, id), tensor);
    }
    const kn_tensor **results = KN_NEW(arena, const kn_tensor *, graph->outputs.count);
    for (size_t i = 0; i < graph->outputs.count; i++) {
        const kn_tensor *result = results[i] = kn_lower_output(&c.lowerer, i);
        if (result->rank == 2 && !kn_is_sparse(&c.lowerer.analysis, result))
            *shape_mark(&c, dense_shapes, result->shape[0], result->shape[1]) = true;
    }
    kn_lowered lowered = {.results = results};
    kn_keep_scalars(&c.lowerer, given->lasting, &lowered);
    return (kn_cuts){c.fates, c.section + 1, lowered};
}

/* What may be stored dense depends on the shapes of the results, so a first pass only finds those. */
kn_cuts kn_find_cuts(const kn_lowering *request) {
    kn_map dense_shapes = {0};
    find_cuts(request, &dense_shapes);
    return find_cuts(request, &dense_shapes);
}
