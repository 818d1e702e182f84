/* The public interface to specs, which syntax/spec.h reads and writes. */
#include "syntax/spec.h"

#include <kerna/deploy.h>
#include <stdlib.h>

struct kerna_spec {
    kn_arena arena;
    kerna_array operand;
};

typedef struct conversion {
    kerna_spec *spec;
    const char *text;
} conversion;

static void read_spec(void *argument) {
    const conversion *c = argument;
    kerna_spec *spec = c->spec;
    if (kn_is_array_spec(c->text))
        spec->operand = kn_read_array_spec(&spec->arena, c->text, c->text);
    else
        spec->operand = kn_read_number_spec(&spec->arena, c->text, c->text);
    if (!spec->operand.dtype)
        kn_raise(KERNA_ERROR_SYNTAX, "'%s' is not a number, or a spec such as float32[3,4]", c->text);
}

kerna_status kerna_spec_parse(const char *text, kerna_spec **spec) {
    if (spec) *spec = NULL;
    if (!text || !spec) return kn_fail(KERNA_ERROR_VALUE, "the text or the place for the spec is NULL");
    kerna_spec *made = calloc(1, sizeof *made);
    if (!made) return kn_fail_memory(sizeof *made);
    kerna_status status = kn_try(read_spec, &(conversion){made, text});
    if (status == KERNA_OK)
        *spec = made;
    else
        kerna_spec_free(made);
    return status;
}

const kerna_array *kerna_spec_array(const kerna_spec *spec) {
    return spec ? &spec->operand : NULL;
}

void kerna_spec_free(kerna_spec *spec) {
    if (!spec) return;
    kn_arena_free(&spec->arena);
    free(spec);
}

static bool is_weak_dtype(kerna_dtype dtype) {
    return dtype == KERNA_BOOL || dtype == KERNA_INT64 || dtype == KERNA_UINT64 || dtype == KERNA_FLOAT64;
}

static bool is_known_pattern(const kerna_pattern *pattern) {
    return (pattern->format == KERNA_CSR || pattern->format == KERNA_CSC) &&
           (pattern->index_dtype == KERNA_INT32 || pattern->index_dtype == KERNA_INT64);
}

/* Checks only what writing relies on. Whether the operand makes sense is for the reader to say. */
static void check_writable(const kerna_array *operand) {
    if (!kerna_dtype_name(operand->dtype)) kn_raise(KERNA_ERROR_TYPE, "%d is not a dtype", operand->dtype);
    if (operand->rank < 0 || operand->rank > KERNA_MAX_RANK)
        kn_raise(KERNA_ERROR_VALUE, "the rank must be from 0 to %d, not %d", KERNA_MAX_RANK, operand->rank);
    if (operand->rank > 0 && !operand->shape) kn_raise(KERNA_ERROR_VALUE, "the shape is NULL");
    if (operand->flags & KERNA_ARRAY_WEAK &&
        (operand->rank || !operand->data || !is_weak_dtype(operand->dtype)))
        kn_raise(KERNA_ERROR_VALUE,
                 "a weak number has a value, rank 0, and dtype bool, int64, uint64 or float64");
    if (operand->pattern && !is_known_pattern(operand->pattern))
        kn_raise(KERNA_ERROR_VALUE, "a sparse matrix is CSR or CSC, with indices of int32 or int64");
}

static void write_spec(void *argument) {
    conversion *c = argument;
    check_writable(&c->spec->operand);
    c->text = kn_format_spec(&c->spec->arena, &c->spec->operand);
}

kerna_status kerna_spec_format(const kerna_array *operand, char **text) {
    if (text) *text = NULL;
    if (!operand || !text) return kn_fail(KERNA_ERROR_VALUE, "the operand or the place for the text is NULL");
    kerna_spec spec = {.operand = *operand};
    conversion c = {&spec, ""};
    kerna_status status = kn_try(write_spec, &c);
    if (status == KERNA_OK && !(*text = strdup(c.text))) status = kn_fail_memory(strlen(c.text));
    kn_arena_free(&spec.arena);
    return status;
}
