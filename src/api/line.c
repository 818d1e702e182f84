/* Writes a call as one line of a manifest, which deploy/entry.c reads back. Recording a call must not depend
 * on how a JSON library spaces its output, since equal lines are found by their bytes. */
#include "api/line.h"

#include "api/hints.h"
#include "ir/number.h"
#include "syntax/spec.h"

#include <math.h>

typedef struct writer {
    kn_arena *arena;
    const kerna_call *call;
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

static void print_operand(writer *w, const kerna_array *operand) {
    PRINT(w, is_json_number(operand) ? "%s" : "\"%s\"", kn_format_spec(w->arena, operand));
}

static bool are_alike(const kerna_array *a, const kerna_array *b) {
    size_t bytes = (size_t)a->rank * sizeof(int64_t);
    return a->dtype == b->dtype && a->rank == b->rank && !a->pattern && !b->pattern &&
           !((a->flags ^ b->flags) & KERNA_ARRAY_BYTE_SWAPPED) && memcmp(a->shape, b->shape, bytes) == 0 &&
           memcmp(a->strides, b->strides, bytes) == 0;
}

/* For each output, one more than the input that it replaces in place, or 0. */
static const size_t *find_replaced(const writer *w) {
    const kerna_call *call = w->call;
    size_t inputs = call->program->input_count,
           *replaced = KN_NEW(w->arena, size_t, call->program->output_count);
    for (size_t i = 0; call->aliases && i < inputs; i++) {
        kn_alias alias = call->aliases[i];
        if (alias && alias != KN_ALIAS_TANGLED &&
            are_alike(&call->described[i], &call->described[inputs + alias - 1]))
            replaced[alias - 1] = i + 1;
    }
    return replaced;
}

static void print_outputs(writer *w, const size_t *replaced) {
    const kerna_program *program = w->call->program;
    if (!memchr(w->call->is_given, true, program->output_count)) return;
    PRINT(w, ", \"outputs\": [");
    for (size_t i = 0; i < program->output_count; i++) {
        PRINT(w, "%s", i ? ", " : "");
        if (replaced[i])
            print_string(w, kn_graph_spelling(program->graph, replaced[i] - 1));
        else if (w->call->is_given[i])
            print_operand(w, &w->call->described[program->input_count + i]);
        else
            PRINT(w, "null");
    }
    PRINT(w, "]");
}

/* Whether the outputs that name an input tell all that overlaps. */
static bool shows_overlap(const kerna_call *call, const size_t *replaced) {
    for (size_t i = 0; call->aliases && i < call->program->input_count; i++) {
        kn_alias alias = call->aliases[i];
        if (alias == KN_ALIAS_TANGLED || (alias && replaced[alias - 1] != i + 1)) return false;
    }
    return true;
}

const char *kn_manifest_line(kn_arena *arena, const kerna_call *call) {
    const kerna_program *program = call->program;
    writer w = {arena, call};
    PRINT(&w, "{\"program\": ");
    print_string(&w, kn_graph_text(program->graph));
    PRINT(&w, ", \"inputs\": {");
    for (size_t i = 0; i < program->input_count; i++) {
        PRINT(&w, "%s", i ? ", " : "");
        print_string(&w, kn_graph_spelling(program->graph, i));
        PRINT(&w, ": ");
        print_operand(&w, &call->described[i]);
    }
    PRINT(&w, "}");
    const size_t *replaced = find_replaced(&w);
    print_outputs(&w, replaced);
    if (call->sparse || !shows_overlap(call, replaced))
        PRINT(&w, ", \"hints\": \"%s\"", kn_hints_write(arena, call));
    PRINT(&w, "}");
    return w.text.items;
}
