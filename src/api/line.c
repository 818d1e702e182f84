/* Writes a call as JSON. The command reads it back, in tools/kerna/manifest.c. */
#include "api/line.h"

#include "api/hints.h"
#include "ir/number.h"

#include <inttypes.h>
#include <math.h>

typedef struct writer {
    kn_arena *arena;
    const kerna_call *call;
    kn_text text;
} writer;

#define PRINT(w, ...) kn_print((w)->arena, &(w)->text, __VA_ARGS__)

static void print_string(writer *w, const char *string) {
    PRINT(w, "\"");
    for (const char *at = string; *at;) {
        int plain = 0;
        while ((unsigned char)at[plain] >= ' ' && at[plain] != '"' && at[plain] != '\\') plain++;
        PRINT(w, "%.*s", plain, at);
        at += plain;
        if (*at == '\n')
            PRINT(w, "\\n");
        else if (*at)
            PRINT(w, *at < ' ' ? "\\u%04x" : "\\%c", *at);
        at += *at != '\0';
    }
    PRINT(w, "\"");
}

/* What JSON has no number for goes in quotes. */
static void print_number(writer *w, const kerna_array *array) {
    kn_number number = kn_number_load(array->data, array->dtype, false);
    if (array->dtype == KERNA_FLOAT64)
        PRINT(w, isfinite(number.real) ? "%s" : "\"%s\"", kn_format_real(w->arena, number.real));
    else if (array->dtype == KERNA_BOOL)
        PRINT(w, "%s", number.integer ? "true" : "false");
    else if (number.integer > INT64_MAX)
        PRINT(w, "\"%" PRIu64 "\"", (uint64_t)number.integer);
    else
        PRINT(w, "%" PRId64, (int64_t)number.integer);
}

static void print_integers(writer *w, const int64_t *items, int count) {
    PRINT(w, "[");
    for (int i = 0; i < count; i++) PRINT(w, "%s%" PRId64, i ? "," : "", items[i]);
    PRINT(w, "]");
}

static bool is_dense(const kerna_array *array, bool fortran_order) {
    int64_t bytes = kn_size(array->dtype);
    for (int i = 0; i < array->rank; i++) {
        int axis = fortran_order ? i : array->rank - 1 - i;
        if (array->strides[axis] != bytes) return false;
        bytes *= KN_MAX(array->shape[axis], 1);
    }
    return true;
}

static void print_spec(writer *w, const kerna_array *array) {
    const kerna_pattern *pattern = array->pattern;
    const char *format = !pattern ? "" : pattern->format == KERNA_CSR ? "csr:" : "csc:";
    PRINT(w, "\"%s%s", format, kerna_dtype_name(array->dtype));
    print_integers(w, array->shape, array->rank);
    if (pattern) {
        PRINT(w, ":entries=%" PRId64 ":index=%s", pattern->count, kerna_dtype_name(pattern->index_dtype));
    } else if (!is_dense(array, false)) {
        PRINT(w, is_dense(array, true) ? ":order=F" : ":strides=");
        if (!is_dense(array, true)) print_integers(w, array->strides, array->rank);
    }
    PRINT(w, "%s\"", array->flags & KERNA_ARRAY_BYTE_SWAPPED ? ":bytes=swapped" : "");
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
            print_spec(w, &w->call->described[program->input_count + i]);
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
        (call->described[i].flags & KERNA_ARRAY_WEAK ? print_number : print_spec)(&w, &call->described[i]);
    }
    PRINT(&w, "}");
    const size_t *replaced = find_replaced(&w);
    print_outputs(&w, replaced);
    if (call->sparse || !shows_overlap(call, replaced))
        PRINT(&w, ", \"hints\": \"%s\"", kn_hints_write(arena, call));
    PRINT(&w, "}");
    return w.text.items;
}
