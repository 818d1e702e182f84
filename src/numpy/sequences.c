/* Shapes as tuples of weak integers, and what programs do with tuples. */
#include "numpy/sequences.h"

#include "numpy/functions.h"

/* Room for two shapes. Without a limit, a few lines could double a tuple beyond any memory. */
enum { LONGEST_COMPUTED_TUPLE = 2 * KERNA_MAX_RANK };

static kn_object *new_items(kn_lowerer *lowerer, int64_t count) {
    if (count > LONGEST_COMPUTED_TUPLE)
        kn_reject(lowerer, KERNA_ERROR_LIMIT, "a joined or sliced tuple passes the limit of %d items",
                  LONGEST_COMPUTED_TUPLE);
    return KN_NEW(lowerer->scratch, kn_object, count);
}

kn_object kn_join_sequences(kn_lowerer *lowerer, kn_object a, kn_object b) {
    kn_object *items = new_items(lowerer, (int64_t)a.count + b.count);
    memcpy(items, a.items, a.count * sizeof *items);
    memcpy(items + a.count, b.items, b.count * sizeof *items);
    return (kn_object){a.kind, .count = a.count + b.count, .items = items};
}

kn_object kn_index_sequence(kn_lowerer *lowerer, kn_object sequence, kn_object index) {
    int64_t length = sequence.count;
    if (index.kind == KN_OBJECT_SLICE) {
        kn_sliced picked = kn_as_slice(lowerer, index, length);
        kn_object *items = new_items(lowerer, picked.count);
        for (int64_t i = 0; i < picked.count; i++) items[i] = sequence.items[picked.start + i * picked.step];
        return (kn_object){sequence.kind, .count = (uint32_t)picked.count, .items = items};
    }
    int64_t at = kn_as_integer(lowerer, index, "a tuple's index");
    if (at < -length || at >= length)
        kn_reject(lowerer, KERNA_ERROR_INDEX,
                  "index %" PRId64 " is out of range for a tuple of length %" PRId64, at, length);
    return sequence.items[at < 0 ? at + length : at];
}

static kn_object extent(kn_lowerer *lowerer, int64_t value) {
    return kn_weak_integer(lowerer, value, KN_FROM_SHAPES);
}

static kn_object lower_shape(kn_lowerer *lowerer, const kn_object *args) {
    const kn_tensor *x = kn_as_tensor(lowerer, args[0]);
    kn_object *items = new_items(lowerer, x->rank);
    for (int axis = 0; axis < x->rank; axis++) items[axis] = extent(lowerer, x->shape[axis]);
    return (kn_object){KN_OBJECT_TUPLE, .count = (uint32_t)x->rank, .items = items};
}

static kn_object lower_ndim(kn_lowerer *lowerer, const kn_object *args) {
    return extent(lowerer, kn_as_tensor(lowerer, args[0])->rank);
}

static kn_object lower_size(kn_lowerer *lowerer, const kn_object *args) {
    const kn_tensor *x = kn_as_tensor(lowerer, args[0]);
    return extent(lowerer, kn_count_along(x, kn_as_axis_set(lowerer, args[1], x->rank)));
}

static int64_t length_of(const kn_lowerer *lowerer, kn_object object) {
    if (kn_is_sequence(object)) return object.count;
    if (object.kind != KN_OBJECT_TENSOR || object.tensor->rank == 0)
        kn_reject(lowerer, KERNA_ERROR_TYPE, "%s has no length", kn_describe(lowerer, object));
    return object.tensor->shape[0];
}

static kn_object lower_len(kn_lowerer *lowerer, const kn_object *args) {
    return extent(lowerer, length_of(lowerer, args[0]));
}

/* Checks that `a, b = value` has a name for each item. */
static kn_object lower_unpack(kn_lowerer *lowerer, const kn_object *args) {
    int64_t length = length_of(lowerer, args[0]), names = kn_as_integer(lowerer, args[1], "a count");
    if (length != names)
        kn_reject(lowerer, KERNA_ERROR_VALUE, "cannot unpack %" PRId64 " values into %" PRId64 " names",
                  length, names);
    return args[0];
}

/* As in Python, slice(n) has only a stop. */
static kn_object lower_slice(kn_lowerer *lowerer, const kn_object *args) {
    kn_object *items = new_items(lowerer, 3);
    if (kn_expr_argument_count(lowerer->node) == 1)
        items[1] = args[0];
    else
        memcpy(items, args, 3 * sizeof *items);
    return (kn_object){KN_OBJECT_SLICE, .count = 3, .items = items};
}

const kn_builtin kn_sequence_builtins[] = {
    {{"shape"}, {"x"}, 1, lower_shape},
    {{"ndim"}, {"x"}, 1, lower_ndim},
    {{"size"}, {"x", "axis"}, 1, lower_size},
    {{"len"}, {"x"}, 1, lower_len},
    {{"slice"}, {"start", "stop", "step"}, 1, lower_slice},
    {{",="}, {"value", "count"}, 2, lower_unpack},
    {{0}},
};
