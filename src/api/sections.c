/* Copies the nodes of each section to a program of its own.
 *
 * Take `u = s + t; v = u + w; v * u`, cut after u. The first section is `_0 + _1`, and stores its result. The
 * second reads w and that stored value, and computes the rest. Nodes are listed from the last section to the
 * first, since a section's outputs are whatever later ones turn out to need. */
#include "api/sections.h"

#include "numpy/cuts.h"
#include "numpy/promotion.h"
#include "syntax/builtin.h"

typedef KN_LIST(uint32_t) node_ids;

/* The nodes of one section, each list in the order of the graph */
typedef struct excerpt {
    node_ids inputs; /* the program's own, and then stored values */
    node_ids computed;
    node_ids outputs; /* that later sections read */
} excerpt;

typedef struct divider {
    kerna_call *survey;
    const kn_lowering *request;
    const kn_graph *graph;
    kn_arena *arena;
    kn_cuts cuts;
    excerpt *excerpts;
    /* For each node: */
    size_t *seen_by; /* the latest section to list it, plus 1 */
    bool *is_stored;
    size_t *values;   /* its number as a value, if it is an input or stored */
    kn_expr **copies; /* in the section being made */
} divider;

static int by_id(const void *left, const void *right) {
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

static void sort_ids(node_ids ids) {
    if (ids.count) qsort(ids.items, ids.count, sizeof *ids.items, by_id);
}

/* Lists a node that a section needs: as an input, as a value that an earlier section stores, or as one to
 * compute. */
static void need(divider *d, size_t section, const kn_expr *node, node_ids *stored) {
    if (!node || d->seen_by[node->id] == section + 1) return;
    d->seen_by[node->id] = section + 1;
    kn_node_fate fate = d->cuts.fates[node->id];
    if (node->kind == KN_EXPR_INPUT) {
        KN_PUSH(d->arena, d->excerpts[section].inputs, node->id);
    } else if (fate.is_storable && fate.section < section) {
        KN_PUSH(d->arena, *stored, node->id);
        if (!d->is_stored[node->id]) KN_PUSH(d->arena, d->excerpts[fate.section].outputs, node->id);
        d->is_stored[node->id] = true;
    } else {
        KN_PUSH(d->arena, d->excerpts[section].computed, node->id);
    }
}

/* The later sections are listed already, so this one's outputs are known. */
static void list_nodes(divider *d, size_t section) {
    const kn_graph *graph = d->graph;
    excerpt *e = &d->excerpts[section];
    node_ids stored = {0};
    if (section == d->cuts.section_count - 1) {
        for (size_t i = 0; i < graph->outputs.count; i++)
            need(d, section, graph->outputs.items[i].node, &stored);
        /* An output may share any sparse input's index arrays, and must not overwrite them. */
        for (size_t i = 0; i < graph->inputs.count; i++) {
            if (d->request->inputs[i].pattern) need(d, section, graph->inputs.items[i], &stored);
        }
    }
    for (size_t i = 0; i < e->outputs.count; i++)
        need(d, section, kn_graph_node(graph, e->outputs.items[i]), &stored);
    for (size_t i = 0; i < e->computed.count; i++) {
        const kn_expr *node = kn_graph_node(graph, e->computed.items[i]);
        for (size_t k = 0; k < kn_expr_argument_count(node); k++)
            need(d, section, kn_expr_argument(graph, node, k), &stored);
    }
    sort_ids(e->inputs);
    sort_ids(e->computed);
    sort_ids(e->outputs);
    sort_ids(stored);
    for (size_t i = 0; i < stored.count; i++) KN_PUSH(d->arena, e->inputs, stored.items[i]);
}

static kn_expr *apply(kn_graph *graph, const char *function, kn_expr *a, kn_expr *b, kn_expr *c) {
    kn_labelled args[] = {{a}, {b}, {c}};
    return kn_graph_add_call(graph, kn_builtin_find(function, a->place), args, 1 + (b != NULL) + (c != NULL),
                             a->place);
}

static bool calls(const divider *d, const kn_expr *node, const char *name) {
    return node->kind == KN_EXPR_CALL && strcmp(kn_expr_builtin(d->graph, node)->names[0], name) == 0;
}

/* An update such as `x += y`, and an unpacking, have no spelling as a function. Their checks have passed, and
 * all that is left of them is an update's cast. */
static kn_expr *copy_statement(const divider *d, kn_graph *graph, const kn_expr *node) {
    const kn_expr *value = kn_expr_argument(d->graph, node, calls(d, node, "+=") ? 1 : 0);
    kn_type type = d->cuts.fates[node->id].type;
    if (type == d->cuts.fates[value->id].type) return d->copies[value->id];
    return apply(graph, "astype", d->copies[value->id],
                 kn_graph_add_dtype(graph, (kerna_dtype)type, node->place), NULL);
}

/* Names and strings stay in the whole program's graph, which outlives its sections. */
static kn_expr *copy_node(const divider *d, kn_graph *graph, const kn_expr *node) {
    if (calls(d, node, "+=") || calls(d, node, ",=")) return copy_statement(d, graph, node);
    return kn_graph_add_copy(graph, d->graph, node, d->copies);
}

static kn_expr *add_literal(kn_graph *graph, kerna_dtype dtype, kn_number value, kn_place place) {
    return kn_is_float(dtype) ? kn_graph_add_real(graph, value.real, place)
                              : kn_graph_add_integer(graph, kn_weak_type(dtype), value.integer, place);
}

/* A matrix that is 1, say, where entries are absent is stored with each 1 as 0 and each 0 as 1. That makes it
 * sparse, and the same exchange brings it back. */
static kn_expr *exchange_rest(kn_graph *graph, kn_expr *value, kn_node_fate fate) {
    if (!fate.rest) return value;
    kn_expr *rest = add_literal(graph, fate.type, *fate.rest, value->place);
    kn_expr *zero = add_literal(graph, fate.type, (kn_number){0}, value->place);
    kn_expr *is_rest = apply(graph, "equal", value, rest, NULL);
    kn_expr *is_zero = apply(graph, "equal", value, zero, NULL);
    if (kn_is_float(fate.type)) /* -0.0 stays as it is */
        is_zero = apply(graph, "greater", is_zero, apply(graph, "signbit", value, NULL, NULL), NULL);
    return apply(graph, "where", is_rest, zero, apply(graph, "where", is_zero, rest, value));
}

static void fill_graph(divider *d, kn_graph *graph, const excerpt *e, bool is_last) {
    for (size_t i = 0; i < e->inputs.count; i++) {
        uint32_t id = e->inputs.items[i];
        kn_expr *input = kn_graph_add_input(graph, kn_arena_format(d->arena, "_%zu", i),
                                            kn_graph_node(d->graph, id)->place);
        d->copies[id] = exchange_rest(graph, input, d->cuts.fates[id]);
    }
    for (size_t i = 0; i < e->computed.count; i++)
        d->copies[e->computed.items[i]] = copy_node(d, graph, kn_graph_node(d->graph, e->computed.items[i]));
    for (size_t i = 0; i < e->outputs.count; i++) {
        uint32_t id = e->outputs.items[i];
        kn_graph_add_output(graph, exchange_rest(graph, d->copies[id], d->cuts.fates[id]),
                            kn_graph_node(d->graph, id)->name);
    }
    for (size_t i = 0; is_last && i < d->graph->outputs.count; i++)
        kn_graph_add_output(graph, d->copies[d->graph->outputs.items[i].node->id],
                            d->graph->outputs.items[i].label);
    /* The text numbers the inputs, so that like sections are one line of a manifest. Messages name them. */
    kn_graph_print(graph);
    for (size_t i = 0; i < e->inputs.count; i++) {
        const char *name = kn_graph_node(d->graph, e->inputs.items[i])->name;
        graph->inputs.items[i]->name = name ? name : "stored";
    }
}

static void add_section(divider *d, const excerpt *e, bool is_last) {
    kn_sections *sections = d->survey->sections;
    const kerna_program *whole = d->survey->program;
    size_t *inputs = KN_NEW(&d->survey->arena, size_t, e->inputs.count), stored = 0;
    for (size_t i = 0; i < e->inputs.count; i++) {
        inputs[i] = d->values[e->inputs.items[i]];
        sections->last_readers[inputs[i]] = sections->list.count;
        stored += inputs[i] >= whole->input_count;
    }
    KN_PUSH(&d->survey->arena, sections->list, (kn_section){NULL, inputs, sections->value_count});
    for (size_t i = 0; i < e->outputs.count; i++) d->values[e->outputs.items[i]] = sections->value_count++;

    kn_graph *graph = sections->unfinished = kn_graph_new();
    fill_graph(d, graph, e, is_last);
    sections->unfinished = NULL;
    kerna_program **program = &sections->list.items[sections->list.count - 1].program;
    kn_check(kn_program_new(whole->context, graph, program));
    (*program)->is_section = true;
    (*program)->stores_outputs = !is_last;
    (*program)->stored_inputs = stored;
    (*program)->recent.siblings = d->cuts.section_count - 1;
    d->survey->section_bytes += sizeof **program + graph->arena.bytes;
}

/* Gives the survey its sections. Returns false if no section would store anything. */
static bool divide(kerna_call *survey, const kn_lowering *request, kn_cuts cuts) {
    kn_arena *arena = request->arena;
    const kn_graph *graph = request->graph;
    if (cuts.section_count == 1) return false;
    size_t nodes = graph->node_count, stored = 0;
    divider d = {survey,
                 request,
                 graph,
                 arena,
                 cuts,
                 KN_NEW(arena, excerpt, cuts.section_count),
                 KN_NEW(arena, size_t, nodes),
                 KN_NEW(arena, bool, nodes),
                 KN_NEW(arena, size_t, nodes),
                 KN_NEW(arena, kn_expr *, nodes)};
    for (size_t section = cuts.section_count; section-- > 0;) {
        list_nodes(&d, section);
        stored += d.excerpts[section].outputs.count;
    }
    if (stored == 0) return false;

    kn_sections *sections = survey->sections = KN_NEW(&survey->arena, kn_sections, 1);
    sections->value_count = graph->inputs.count;
    sections->last_readers = KN_NEW(&survey->arena, size_t, graph->inputs.count + stored);
    for (size_t i = 0; i < graph->inputs.count; i++) d.values[graph->inputs.items[i]->id] = i;
    for (size_t section = 0; section < cuts.section_count; section++) {
        bool is_last = section == cuts.section_count - 1;
        if (is_last || d.excerpts[section].outputs.count) add_section(&d, &d.excerpts[section], is_last);
    }
    return true;
}

/* Operands that share a pattern can spare a program its cuts, but never move them. So the kernels of the same
 * sections serve whichever operands do. */
static kn_cuts choose_cuts(const kn_lowering *request) {
    size_t count = request->graph->inputs.count, *apart = KN_NEW(request->arena, size_t, count);
    for (size_t i = 0; i < count; i++) apart[i] = i;
    bool share = memcmp(apart, request->sparse->leaders, count * sizeof *apart) != 0;
    kn_cuts cuts = kn_find_cuts(request);
    if (cuts.section_count == 1 || !share) return cuts;
    kn_lowering unshared = *request;
    unshared.sparse = &(kn_sparse_lowering){apart};
    return kn_find_cuts(&unshared);
}

bool kn_cut_program(kerna_call *survey, const kn_lowering *request, kn_lowered *lowered) {
    kn_cuts cuts = choose_cuts(request);
    if (!divide(survey, request, cuts)) return false;
    *lowered = cuts.lowered;
    return true;
}

void kn_sections_free(kn_sections *sections) {
    kn_graph_free(sections->unfinished);
    for (size_t i = 0; i < sections->list.count; i++) kerna_program_free(sections->list.items[i].program);
}
