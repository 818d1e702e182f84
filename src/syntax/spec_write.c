#include "ir/number.h"
#include "support/decimal.h"
#include "syntax/spec.h"

#include <inttypes.h>

static const char *format_number(kn_arena *arena, const kerna_array *operand) {
    kn_number number = kn_number_load(operand->data, operand->dtype, false);
    if (operand->dtype == KERNA_FLOAT64) return kn_format_real(arena, number.real);
    if (operand->dtype == KERNA_BOOL) return number.integer ? "true" : "false";
    if (operand->dtype == KERNA_UINT64) return kn_arena_format(arena, "%" PRIu64, (uint64_t)number.integer);
    return kn_arena_format(arena, "%" PRId64, (int64_t)number.integer);
}

static void print_list(kn_arena *arena, kn_text *text, const int64_t *items, int count) {
    kn_print(arena, text, "[");
    for (int i = 0; i < count; i++) kn_print(arena, text, "%s%" PRId64, i ? "," : "", items[i]);
    kn_print(arena, text, "]");
}

/* Whether the strides are exactly those that reading this order would give. */
static bool has_order(const kerna_array *array, bool fortran_order) {
    int64_t stride = (int64_t)kerna_dtype_size(array->dtype);
    for (int step = 0; step < array->rank; step++) {
        int axis = fortran_order ? step : array->rank - 1 - step;
        if (array->strides[axis] != stride) return false;
        if (__builtin_mul_overflow(stride, KN_MAX(array->shape[axis], 1), &stride)) return false;
    }
    return true;
}

static void print_layout(kn_arena *arena, kn_text *text, const kerna_array *array) {
    if (!array->strides || has_order(array, false)) return;
    if (has_order(array, true)) {
        kn_print(arena, text, ":order=F");
    } else {
        kn_print(arena, text, ":strides=");
        print_list(arena, text, array->strides, array->rank);
    }
}

const char *kn_format_spec(kn_arena *arena, const kerna_array *operand) {
    if (operand->flags & KERNA_ARRAY_WEAK) return format_number(arena, operand);
    const kerna_pattern *pattern = operand->pattern;
    kn_text text = {0};
    if (pattern) kn_print(arena, &text, pattern->format == KERNA_CSR ? "csr:" : "csc:");
    kn_print(arena, &text, "%s", kerna_dtype_name(operand->dtype));
    print_list(arena, &text, operand->shape, operand->rank);
    if (pattern)
        kn_print(arena, &text, ":entries=%" PRId64 ":index=%s", pattern->count,
                 kerna_dtype_name(pattern->index_dtype));
    else
        print_layout(arena, &text, operand);
    if (operand->flags & KERNA_ARRAY_BYTE_SWAPPED) kn_print(arena, &text, ":bytes=swapped");
    return text.items;
}
