#include "numpy/composition.h"

#include "ir/view.h"

kn_object kn_compose(kn_lowerer *lowerer, const char *name, const kn_object *args) {
    const kn_builtin *caller = lowerer->builtin;
    kn_builtin renamed = *kn_builtin_find(name, lowerer->node->place);
    renamed.names[0] = caller->names[0];
    lowerer->builtin = &renamed;
    kn_object result = renamed.lower(lowerer, args);
    lowerer->builtin = caller;
    return result;
}

kn_object kn_compose_reduction(kn_lowerer *lowerer, const char *name, kn_object x, kn_object axis) {
    kn_object args[KN_MAX_PARAMETERS] = {x, axis};
    int keepdims = kn_builtin_parameter(kn_builtin_find(name, lowerer->node->place), "keepdims");
    args[keepdims] = kn_weak_integer(lowerer, 1, KN_FROM_TEXT);
    return kn_compose(lowerer, name, args);
}

const kn_tensor *kn_as_dense(kn_lowerer *lowerer, kn_object object) {
    return kn_mark_dense(&lowerer->analysis, kn_as_array(lowerer, object));
}

int64_t kn_as_count(kn_lowerer *lowerer, kn_object object, const char *role) {
    int64_t count = kn_as_integer(lowerer, object, role);
    if (count < 0)
        kn_reject(lowerer, KERNA_ERROR_VALUE, "in %s, %s cannot be negative, and is %" PRId64,
                  kn_callee(lowerer), role, count);
    kn_builder_check_size(&lowerer->builder, &count, 1);
    return count;
}

int kn_as_word(const kn_lowerer *lowerer, kn_object object, const char *role, const char *const *words) {
    if (!kn_given(object)) return 0;
    for (int i = 0; object.kind == KN_OBJECT_STRING && words[i]; i++)
        if (strcmp(object.text, words[i]) == 0) return i;
    const char *list = kn_arena_format(lowerer->scratch, "'%s'", words[0]);
    for (int i = 1; words[i]; i++)
        list = kn_arena_format(lowerer->scratch, "%s%s'%s'", list, words[i + 1] ? ", " : " or ", words[i]);
    kn_reject(lowerer, KERNA_ERROR_VALUE, "the %s of %s must be %s, not %s", role, kn_callee(lowerer), list,
              kn_describe(lowerer, object));
}

const kn_tensor *kn_uniform(kn_lowerer *lowerer, kerna_dtype dtype, int value, const int64_t *shape,
                            int rank) {
    kn_number number = kn_is_float(dtype) ? kn_real(value) : (kn_number){value};
    kn_builder *builder = &lowerer->builder;
    return kn_tensor_broadcast(builder, kn_tensor_number(builder, dtype, number), shape, rank);
}

const int64_t *kn_resized_shape(const kn_lowerer *lowerer, const kn_tensor *x, int axis, int64_t extent) {
    int64_t *shape = KN_COPY(lowerer->scratch, x->shape, x->rank);
    shape[axis] = extent;
    return shape;
}

const kn_tensor *kn_slice_axis(kn_lowerer *lowerer, const kn_tensor *x, int axis, kn_sliced range) {
    kn_view view = kn_view_start(&lowerer->builder, x);
    for (int i = 0; i < x->rank; i++) {
        if (i == axis)
            kn_view_add_axis(&view, range.count, i, range.count > 1 ? range.step : 1);
        else
            kn_view_keep_axis(&view, i);
    }
    if (range.count > 0) view.map.subscripts[axis].start = range.start;
    return kn_view_finish(&view);
}

const kn_tensor *kn_flatten(kn_lowerer *lowerer, const kn_tensor *x) {
    int64_t count = kn_element_count(x);
    return kn_tensor_reshape(&lowerer->builder, x, &count, 1);
}
