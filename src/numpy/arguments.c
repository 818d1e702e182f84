#include "numpy/arguments.h"

#include "support/printable.h"

enum { MOST_QUOTED_BYTES = 100 };

static const char *describe_weak(const kn_lowerer *lowerer, kn_object object) {
    kn_number value = object.weak->value;
    if (object.type == KN_WEAK_BOOL) return value.integer ? "True" : "False";
    if (object.type == KN_WEAK_FLOAT) return kn_arena_format(lowerer->scratch, "the float %g", value.real);
    bool fits_64_bits = value.integer >= -(kn_integer)UINT64_MAX && value.integer <= UINT64_MAX;
    if (!fits_64_bits) return kn_arena_format(lowerer->scratch, "the integer %.17g", (double)value.integer);
    if (value.integer < 0)
        return kn_arena_format(lowerer->scratch, "the integer -%" PRIu64, (uint64_t)-value.integer);
    return kn_arena_format(lowerer->scratch, "the integer %" PRIu64, (uint64_t)value.integer);
}

const char *kn_describe(const kn_lowerer *lowerer, kn_object object) {
    switch (object.kind) {
    case KN_OBJECT_NONE: return "None";
    case KN_OBJECT_ELLIPSIS: return "an ellipsis";
    case KN_OBJECT_DTYPE: return kn_arena_format(lowerer->scratch, "the dtype %s", kn_type_name(object.type));
    case KN_OBJECT_STRING:
        return kn_arena_format(lowerer->scratch, "the string '%s'",
                               kn_printable(lowerer->scratch, object.text, MOST_QUOTED_BYTES));
    case KN_OBJECT_WEAK: return describe_weak(lowerer, object);
    case KN_OBJECT_SELECTION: return "a selection by a mask";
    case KN_OBJECT_TUPLE: return "a tuple";
    case KN_OBJECT_LIST: return "a list";
    case KN_OBJECT_SLICE: return "a slice";
    default:
        return kn_arena_format(lowerer->scratch, "an array of %s with shape %s", kn_type_name(object.type),
                               kn_shape_text(lowerer, object.tensor));
    }
}

kn_object kn_argument(const kn_lowerer *lowerer, const kn_object *args, const char *parameter) {
    int position = kn_builtin_parameter(lowerer->builtin, parameter);
    return position < 0 ? (kn_object){0} : args[position];
}

bool kn_is_passed(const kn_lowerer *lowerer, size_t position) {
    return kn_expr_argument(lowerer->request->graph, lowerer->node, position) != NULL;
}

kn_object kn_as_numeric(const kn_lowerer *lowerer, kn_object object) {
    if (!kn_is_numeric(object))
        kn_reject(lowerer, KERNA_ERROR_TYPE, "%s takes an array or a number, not %s%s", kn_callee(lowerer),
                  kn_describe(lowerer, object), kn_is_sequence(object) ? "; pass an array as an input" : "");
    return object;
}

const kn_tensor *kn_as_tensor(kn_lowerer *lowerer, kn_object object) {
    if (kn_as_numeric(lowerer, object).kind == KN_OBJECT_TENSOR) return object.tensor;
    bool needs_uint64 = object.type == KN_WEAK_INT &&
                        kn_pin_less(lowerer, kn_weak_integer(lowerer, INT64_MAX, KN_FROM_TEXT), object);
    return kn_convert(lowerer, object, needs_uint64 ? KERNA_UINT64 : kn_strong_type(object.type)).tensor;
}

static _Noreturn void refuse(const kn_lowerer *lowerer, kn_object object, const char *role,
                             const char *wanted) {
    bool strong_scalar = object.kind == KN_OBJECT_TENSOR && object.tensor->rank == 0;
    kn_reject(lowerer, KERNA_ERROR_TYPE, "%s must be %s, not %s%s", role, wanted,
              kn_describe(lowerer, object),
              strong_scalar ? "; it is needed before the program runs, so pass a plain (weak) number" : "");
}

kn_object kn_as_weak(const kn_lowerer *lowerer, kn_object object, const char *role) {
    if (object.kind != KN_OBJECT_WEAK) refuse(lowerer, object, role, "a number");
    return object;
}

int64_t kn_as_integer(kn_lowerer *lowerer, kn_object object, const char *role) {
    if (object.kind != KN_OBJECT_WEAK || object.type != KN_WEAK_INT)
        refuse(lowerer, object, role, "an integer");
    kn_integer value = kn_weak_pin(lowerer, object).integer;
    return (int64_t)KN_MAX(KN_MIN(value, INT64_MAX), -INT64_MAX);
}

int kn_as_integers(kn_lowerer *lowerer, kn_object object, const char *role, int64_t *integers) {
    const kn_object *items = kn_is_sequence(object) ? object.items : &object;
    uint32_t count = kn_is_sequence(object) ? object.count : 1;
    if (count > KERNA_MAX_RANK)
        kn_reject(lowerer, KERNA_ERROR_LIMIT, "%s is given %u axes, which passes the limit of %d",
                  kn_callee(lowerer), count, KERNA_MAX_RANK);
    for (uint32_t i = 0; i < count; i++) integers[i] = kn_as_integer(lowerer, items[i], role);
    return (int)count;
}

bool kn_as_flag(kn_lowerer *lowerer, kn_object object, const char *role) {
    if (!kn_given(object)) return false;
    if (object.kind != KN_OBJECT_WEAK || object.type == KN_WEAK_FLOAT)
        refuse(lowerer, object, role, "True or False");
    return kn_weak_pin(lowerer, object).integer != 0;
}

/* A dtype's name, or its code, such as "f4". */
static kerna_dtype dtype_spelled(const char *text) {
    static const char kinds[] = {
        [KN_KIND_BOOL] = 'b', [KN_KIND_UNSIGNED] = 'u', [KN_KIND_SIGNED] = 'i', [KN_KIND_FLOAT] = 'f'};
    for (kn_kind kind = KN_KIND_BOOL; kind <= KN_KIND_FLOAT; kind++)
        if (text[0] == kinds[kind] && strlen(text) == 2) return kn_dtype_of(kind, text[1] - '0');
    return kn_dtype_named(text);
}

kerna_dtype kn_as_dtype(const kn_lowerer *lowerer, kn_object object) {
    if (!kn_given(object)) return KERNA_DTYPE_NONE;
    if (object.kind == KN_OBJECT_DTYPE) return object.type;
    if (object.kind == KN_OBJECT_STRING) kn_check_refusal(object.text, lowerer->node->place);
    kerna_dtype dtype = object.kind == KN_OBJECT_STRING ? dtype_spelled(object.text) : KERNA_DTYPE_NONE;
    if (!dtype)
        kn_reject(lowerer, KERNA_ERROR_TYPE, "%s needs a dtype, such as float32, not %s", kn_callee(lowerer),
                  kn_describe(lowerer, object));
    return dtype;
}

static int resolve_axis(const kn_lowerer *lowerer, int64_t axis, int rank) {
    if (axis < -rank || axis >= rank)
        kn_reject(lowerer, KERNA_ERROR_AXIS,
                  "in %s, axis %" PRId64 " is out of bounds for an array of rank %d", kn_callee(lowerer),
                  axis, rank);
    return (int)(axis < 0 ? axis + rank : axis);
}

int kn_as_axis(kn_lowerer *lowerer, kn_object object, int rank) {
    return resolve_axis(lowerer, kn_as_integer(lowerer, object, "an axis"), rank);
}

int kn_as_axes(kn_lowerer *lowerer, kn_object object, int rank, int *axes) {
    int64_t given[KERNA_MAX_RANK];
    int count = kn_as_integers(lowerer, object, "an axis", given);
    for (int i = 0; i < count; i++) {
        axes[i] = resolve_axis(lowerer, given[i], rank);
        for (int earlier = 0; earlier < i; earlier++)
            if (axes[earlier] == axes[i])
                kn_reject(lowerer, KERNA_ERROR_VALUE, "%s is given axis %d twice, in %s", kn_callee(lowerer),
                          axes[i], kn_format_tuple(lowerer->scratch, given, count));
    }
    return count;
}

uint64_t kn_as_axis_set(kn_lowerer *lowerer, kn_object object, int rank) {
    if (!kn_given(object)) return kn_axis_bit(rank) - 1;
    int axes[KERNA_MAX_RANK], count = kn_as_axes(lowerer, object, rank, axes);
    uint64_t set = 0;
    for (int i = 0; i < count; i++) set |= kn_axis_bit(axes[i]);
    return set;
}

/* A bound is clipped to the axis. Going backwards, -1 stands for the place before the first element. */
static int64_t slice_bound(kn_lowerer *lowerer, kn_object bound, int64_t extent, bool is_forward,
                           int64_t if_absent) {
    if (!kn_given(bound)) return if_absent;
    int64_t value = kn_as_integer(lowerer, bound, "a slice's bound"), lowest = is_forward ? 0 : -1;
    if (value < 0) value += extent;
    return KN_MIN(KN_MAX(value, lowest), lowest + extent);
}

kn_sliced kn_as_slice(kn_lowerer *lowerer, kn_object slice, int64_t extent) {
    int64_t step = kn_given(slice.items[2]) ? kn_as_integer(lowerer, slice.items[2], "a slice's step") : 1;
    if (step == 0) kn_reject(lowerer, KERNA_ERROR_VALUE, "a slice's step cannot be zero");
    bool is_forward = step > 0;
    int64_t start = slice_bound(lowerer, slice.items[0], extent, is_forward, is_forward ? 0 : extent - 1);
    int64_t stop = slice_bound(lowerer, slice.items[1], extent, is_forward, is_forward ? extent : -1);
    int64_t span = is_forward ? stop - start : start - stop;
    int64_t count = span > 0 ? (span - 1) / imaxabs(step) + 1 : 0;
    /* Where the start and the step do not matter, they must not overflow or point outside. */
    return (kn_sliced){.start = count > 0 ? start : 0, .step = count > 1 ? step : 1, .count = count};
}
