/* The public functions on a program. builder.c has those that build one without text. */
#include "api/program.h"

#include <stdlib.h>

kerna_status kn_program_new(kerna_context *context, kn_graph *graph, kerna_program **program) {
    kerna_program *made = calloc(1, sizeof *made);
    *program = made;
    if (!made) {
        kn_graph_free(graph);
        return kn_fail_memory(sizeof *made);
    }
    made->references = 1;
    made->context = context;
    made->graph = graph;
    made->flexibility = context->tuning.flexibility;
    made->input_count = kn_graph_input_count(graph);
    made->output_count = kn_graph_output_count(graph);
    kn_recent_init(&made->recent);
    kn_lock_init(&made->history.lock);
    kn_context_retain(context);
    return KERNA_OK;
}

kerna_status kerna_parse_with_names(kerna_context *context, const char *text, size_t length,
                                    const char *const *names, size_t name_count, kerna_program **program) {
    if (program) *program = NULL;
    if (!context || !text || !program)
        return kn_fail(KERNA_ERROR_VALUE, "the context, the text or the place for the program is NULL");
    if (name_count && !names) return kn_fail(KERNA_ERROR_VALUE, "the list of names is NULL");
    kn_graph *graph = NULL;
    kerna_status status = kn_parse_with_names(text, length, names, name_count, &graph);
    return status == KERNA_OK ? kn_program_new(context, graph, program) : status;
}

kerna_status kerna_parse_bytes(kerna_context *context, const char *text, size_t length,
                               kerna_program **program) {
    return kerna_parse_with_names(context, text, length, NULL, 0, program);
}

kerna_status kerna_parse(kerna_context *context, const char *text, kerna_program **program) {
    return kerna_parse_bytes(context, text, text ? strnlen(text, KERNA_MAX_TEXT_BYTES + 1) : 0, program);
}

void kerna_program_free(kerna_program *program) {
    if (!program || atomic_fetch_sub_explicit(&program->references, 1, memory_order_acq_rel) != 1) return;
    kn_recent_destroy(&program->recent);
    kn_forget_forms(&program->forms);
    kn_lock_destroy(&program->history.lock);
    kn_graph_free(program->graph);
    kerna_context_free(program->context);
    free(program);
}

size_t kerna_program_input_count(const kerna_program *program) {
    return program ? program->input_count : 0;
}

size_t kerna_program_output_count(const kerna_program *program) {
    return program ? program->output_count : 0;
}

const char *kerna_program_input_name(const kerna_program *program, size_t index) {
    return program ? kn_graph_input_name(program->graph, index) : NULL;
}

const char *kerna_program_output_name(const kerna_program *program, size_t index) {
    return program ? kn_graph_output_name(program->graph, index) : NULL;
}

const char *kerna_program_constant_name(const kerna_program *program, size_t index) {
    return program ? kn_graph_constant_name(program->graph, index) : NULL;
}

ptrdiff_t kerna_program_input_index(const kerna_program *program, const char *name) {
    return program && name ? kn_graph_input_index(program->graph, name) : -1;
}

ptrdiff_t kerna_program_output_index(const kerna_program *program, const char *name) {
    return program && name ? kn_graph_output_index(program->graph, name) : -1;
}

bool kerna_program_returns_tuple(const kerna_program *program) {
    return program && kn_graph_returns_tuple(program->graph);
}
