#include "operand_file.h"

#include "attempt.h"
#include "tools/kerna/operand.h"
#include "tools/kerna/sparse.h"

#include <sanitizer/asan_interface.h>

typedef struct loading {
    operand operand;
    array array;
} loading;

static void load(void *argument) {
    loading *l = argument;
    operand_load(&l->operand, &l->array);
}

static void require_memory(array part) {
    REQUIRE(part.data && !__asan_region_is_poisoned(part.data, (size_t)array_bytes(&part)));
}

/* The reader leaves a pattern to the library, which checks and sorts it for this program. */
static void plan_with(kerna_context *context, const array *array) {
    kerna_program *program = NULL;
    kerna_call *call = NULL;
    kerna_array view = array_view(array);
    REQUIRE(kerna_parse(context, "maximum(a, 0), max(a, axis=0)", &program) == KERNA_OK);
    if (succeeded(kerna_prepare(program, &view, 1, NULL, 0, &call))) kerna_call_free(call);
    kerna_program_free(program);
}

void try_operand_file(const void *bytes, size_t length) {
    static kerna_context *context;
    kerna_options options = isolated_options();
    if (!context) REQUIRE(kerna_context_new(&options, &context) == KERNA_OK);
    const char *path = file_with(bytes, length);
    loading layout = {{"a", path, context, .layout_only = true}}, whole = {{"a", path, context}};
    bool has_layout = attempt(load, &layout);
    if (has_layout) array_free(&layout.array);
    if (!attempt(load, &whole)) return;
    REQUIRE(has_layout);
    if (array_is_sparse(&whole.array)) {
        require_memory(sparse_values(&whole.array));
        require_memory(sparse_pointers(&whole.array));
        require_memory(sparse_indices(&whole.array));
    } else {
        require_memory(whole.array);
    }
    plan_with(context, &whole.array);
    array_free(&whole.array);
}
