/* Writes a call as one line of a manifest, which deploy/entry.c reads back. Recording a call must not depend
 * on how a JSON library spaces its output, since equal lines are found by their bytes. */
#include "api/line.h"

#include "api/hints.h"
#include "ir/number.h"
#include "syntax/spec.h"

#include <math.h>

typedef struct writer {
    kn_arena *arena;
    kn_text text;
} writer;

#define PRINT(w, ...) kn_print((w)->arena, &(w)->text, __VA_ARGS__)

static bool needs_escape(char c) {
    return (unsigned char)c < ' ' || c == '"' || c == '\\';
}

static void print_escape(writer *w, char c) {
    if (c == '\n')
        PRINT(w, "\\n");
    else if (c == '"' || c == '\\')
        PRINT(w, "\\%c", c);
    else
        PRINT(w, "\\u%04x", c);
}

static void print_string(writer *w, const char *string) {
    PRINT(w, "\"");
    for (const char *at = string; *at;) {
        int plain = 0;
        while (!needs_escape(at[plain])) plain++;
        PRINT(w, "%.*s", plain, at);
        at += plain;
        if (*at) print_escape(w, *at++);
    }
    PRINT(w, "\"");
}

/* JSON has no infinity or NaN, and its readers stop at the largest int64. */
static bool is_json_number(const kerna_array *operand) {
    if (!(operand->flags & KERNA_ARRAY_WEAK)) return false;
    kn_number number = kn_number_load(operand->data, operand->dtype, false);
    return operand->dtype == KERNA_FLOAT64 ? isfinite(number.real) : number.integer <= INT64_MAX;
}

static void print_operand(writer *w, kn_line_operand operand) {
    if (operand.text)
        print_string(w, operand.text);
    else if (operand.array)
        PRINT(w, is_json_number(operand.array) ? "%s" : "\"%s\"", kn_format_spec(w->arena, operand.array));
    else
        PRINT(w, "null");
}

static void print_outputs(writer *w, const kn_line_operand *outputs, size_t count) {
    bool is_any_given = false;
    for (size_t i = 0; i < count; i++) is_any_given |= outputs[i].array || outputs[i].text;
    if (!is_any_given) return;
    PRINT(w, ", \"outputs\": [");
    for (size_t i = 0; i < count; i++) {
        PRINT(w, "%s", i ? ", " : "");
        print_operand(w, outputs[i]);
    }
    PRINT(w, "]");
}

const char *kn_write_line(kn_arena *arena, const kn_graph *graph, const kn_line_operand *operands,
                          const char *hints) {
    writer w = {arena};
    size_t inputs = kn_graph_input_count(graph);
    PRINT(&w, "{\"program\": ");
    print_string(&w, kn_graph_text(graph));
    PRINT(&w, ", \"inputs\": {");
    for (size_t i = 0; i < inputs; i++) {
        PRINT(&w, "%s", i ? ", " : "");
        print_string(&w, kn_graph_spelling(graph, i));
        PRINT(&w, ": ");
        print_operand(&w, operands[i]);
    }
    PRINT(&w, "}");
    print_outputs(&w, operands + inputs, kn_graph_output_count(graph));
    if (hints) {
        PRINT(&w, ", \"hints\": ");
        print_string(&w, hints);
    }
    PRINT(&w, "}");
    return w.text.items;
}

static bool are_alike(const kerna_array *a, const kerna_array *b) {
    size_t bytes = (size_t)a->rank * sizeof(int64_t);
    return a->dtype == b->dtype && a->rank == b->rank && !a->pattern && !b->pattern &&
           !((a->flags ^ b->flags) & KERNA_ARRAY_BYTE_SWAPPED) && memcmp(a->shape, b->shape, bytes) == 0 &&
           memcmp(a->strides, b->strides, bytes) == 0;
}

/* For each output, one more than the input that it replaces in place, or 0. */
static const size_t *find_replaced(kn_arena *arena, const kerna_call *call) {
    size_t inputs = call->program->input_count,
           *replaced = KN_NEW(arena, size_t, call->program->output_count);
    for (size_t i = 0; call->aliases && i < inputs; i++) {
        kn_alias alias = call->aliases[i];
        if (alias && alias != KN_ALIAS_TANGLED &&
            are_alike(&call->described[i], &call->described[inputs + alias - 1]))
            replaced[alias - 1] = i + 1;
    }
    return replaced;
}

/* Whether the outputs that name an input tell all that overlaps. */
static bool shows_overlap(const kerna_call *call, const size_t *replaced) {
    for (size_t i = 0; call->aliases && i < call->program->input_count; i++) {
        kn_alias alias = call->aliases[i];
        if (alias == KN_ALIAS_TANGLED || (alias && replaced[alias - 1] != i + 1)) return false;
    }
    return true;
}

static const char *line_of(kn_arena *arena, const kerna_call *call, bool tells_plan) {
    const kerna_program *program = call->program;
    size_t inputs = program->input_count;
    kn_line_operand *operands = KN_NEW(arena, kn_line_operand, inputs + program->output_count);
    for (size_t i = 0; i < inputs; i++) operands[i].array = &call->described[i];
    const size_t *replaced = find_replaced(arena, call);
    for (size_t i = 0; i < program->output_count; i++) {
        if (replaced[i])
            operands[inputs + i].text = kn_graph_spelling(program->graph, replaced[i] - 1);
        else if (call->is_given[i])
            operands[inputs + i].array = &call->described[inputs + i];
    }
    bool needs_hints = call->sparse || !shows_overlap(call, replaced);
    const char *hints = needs_hints ? kn_hints_write(arena, call) : NULL;
    if (tells_plan && call->plan.is_flexible)
        hints = hints ? kn_arena_format(arena, "%s " KN_FLEXIBLE_HINT, hints) : KN_FLEXIBLE_HINT;
    return kn_write_line(arena, program->graph, operands, hints);
}

const char *kn_manifest_line(kn_arena *arena, const kerna_call *call) {
    return line_of(arena, call, false);
}

const char *kn_logged_line(kn_arena *arena, const kerna_call *call) {
    return line_of(arena, call, true);
}
