#include "api/signature.h"

kn_hash kn_signature(const kerna_program *program, const kerna_array *inputs) {
    const char *text = kn_graph_text(program->graph);
    kn_hash hash = kn_hash_bytes(text, strlen(text));
    for (size_t i = 0; i < program->input_count; i++) {
        const kerna_array *input = &inputs[i];
        kerna_pattern pattern = input->pattern ? *input->pattern : (kerna_pattern){0};
        uint32_t kind[] = {input->flags & KERNA_ARRAY_WEAK ? KERNA_DTYPE_NONE : input->dtype,
                           input->flags & KERNA_ARRAY_BYTE_SWAPPED, (uint32_t)input->rank, pattern.format,
                           pattern.index_dtype};
        /* One text has other inputs where they replace its constants, so their names count too. */
        const char *name = kn_graph_spelling(program->graph, i);
        hash = kn_hash_extend(kn_hash_extend(hash, name, strlen(name)), kind, sizeof kind);
    }
    return hash;
}

bool kn_is_promised(const kerna_program *program, const kerna_array *inputs) {
    const kn_shelf *bundles = &program->context->store.bundles;
    kn_bundle_row row;
    return program->is_promised ||
           (kn_shelf_count(bundles) && kn_shelf_find(bundles, kn_signature(program, inputs), &row));
}
