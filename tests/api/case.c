#include "tests/api/case.h"

#include "tests/support/suite.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

__attribute__((format(printf, 2, 3))) static void append(test_case *self, const char *format, ...) {
    size_t used = strlen(self->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(self->text + used, sizeof self->text - used, format, arguments);
    va_end(arguments);
}

static node add_value(test_case *self, tensor value) {
    ck_assert_int_lt(self->count, MOST_NODES);
    self->values[self->count] = value;
    return self->count++;
}

/* Adds the statement `function(a, arguments)`. */
static node add_step(test_case *self, tensor value, const char *function, node a, const char *arguments) {
    if (!value.numbers) return NO_NODE;
    append(self, "v%d = %s(v%d%s); ", self->count, function, a, arguments);
    return add_value(self, value);
}

typedef struct {
    char text[256];
} arguments;

static arguments tuple_argument(const char *keyword, const int *items, int count, const char *rest) {
    arguments result;
    size_t used = (size_t)snprintf(result.text, sizeof result.text, ", %s=(", keyword);
    for (int i = 0; i < count; i++)
        used += (size_t)snprintf(result.text + used, sizeof result.text - used, "%d,", items[i]);
    snprintf(result.text + used, sizeof result.text - used, ")%s", rest);
    return result;
}

__attribute__((format(printf, 1, 2))) static arguments formatted(const char *format, ...) {
    arguments result;
    va_list values;
    va_start(values, format);
    vsnprintf(result.text, sizeof result.text, format, values);
    va_end(values);
    return result;
}

void case_free(test_case *self) {
    for (int i = 0; i < self->count; i++) free(self->values[i].numbers);
}

int64_t case_random(test_case *self, int64_t low, int64_t high) {
    return test_random_between(&self->seed, low, high);
}

node case_input(test_case *self, kerna_dtype dtype, const shape *extents) {
    const dtype_facts *facts = facts_of(dtype);
    tensor input = new_tensor(dtype, extents);
    int64_t count = element_count(extents);
    for (int64_t i = 0; i < count; i++) {
        /* Rare larger values put the extremes of a long axis anywhere along it. */
        int64_t most = case_random(self, 0, 500) ? 3 : 30;
        int64_t whole = case_random(self, facts->is_signed ? -most : 0, dtype == KERNA_BOOL ? 1 : most);
        input.numbers[i].value = (double)whole / (facts->digits ? 4 : 1);
    }
    return add_value(self, input);
}

node case_map(test_case *self, operation op, node a, node b) {
    static const char *const names[] = {"negative", "abs",    "exp",     "add", "subtract",
                                        "multiply", "divide", "maximum", "less"};
    if (a != NO_NODE) b = case_cast(self, b, self->values[a].dtype);
    if (a == NO_NODE || b == NO_NODE) return NO_NODE;
    return add_step(self, naive_map(op, &self->values[a], &self->values[b]), names[op], a,
                    op < ADD ? "" : formatted(", v%d", b).text);
}

node case_cast(test_case *self, node a, kerna_dtype dtype) {
    if (a == NO_NODE || self->values[a].dtype == dtype) return a;
    return add_step(self, naive_cast(&self->values[a], dtype), "astype", a,
                    formatted(", %s", facts_of(dtype)->name).text);
}

node case_reduce(test_case *self, reduction kind, node a, uint32_t axes, bool keepdims) {
    static const char *const names[] = {"sum", "mean", "min", "max", "argmin", "argmax", "any"};
    if (a == NO_NODE) return NO_NODE;
    const tensor *value = &self->values[a];
    int list[KERNA_MAX_RANK] = {0};
    int count = 0;
    for (int axis = 0; axis < value->shape.rank; axis++)
        if (axes >> axis & 1) list[count++] = axis;
    const char *rest = keepdims ? ", keepdims=True" : "";
    arguments text =
        count == value->shape.rank ? formatted("%s", rest) : tuple_argument("axis", list, count, rest);
    if ((kind == ARGMIN || kind == ARGMAX) && count < value->shape.rank) {
        axes = UINT32_C(1) << list[0];
        text = formatted(", axis=%d%s", list[0], rest);
    }
    return add_step(self, naive_reduce(kind, value, axes, keepdims), names[kind], a, text.text);
}

node case_transpose(test_case *self, node a, const int *order) {
    if (a == NO_NODE) return NO_NODE;
    return add_step(self, naive_transpose(&self->values[a], order), "transpose", a,
                    tuple_argument("axes", order, self->values[a].shape.rank, "").text);
}

node case_step(test_case *self, node a, int axis, int step) {
    if (a == NO_NODE || axis >= self->values[a].shape.rank) return NO_NODE;
    append(self, "v%d = v%d[", self->count, a);
    for (int i = 0; i < axis; i++) append(self, ":, ");
    append(self, "::%d]; ", step);
    return add_value(self, naive_step(&self->values[a], axis, step));
}

node case_expand(test_case *self, node a, int axis) {
    if (a == NO_NODE) return NO_NODE;
    return add_step(self, naive_expand(&self->values[a], axis), "expand_dims", a,
                    formatted(", %d", axis).text);
}

void case_output(test_case *self, node a) {
    if (a != NO_NODE && self->output_count < MOST_OUTPUTS) self->outputs[self->output_count++] = a;
}
