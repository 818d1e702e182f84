#include "numpy/lower.h"

static const char *describe_weak(const kn_lowerer *lowerer, kn_object term) {
    kn_number value = term.weak->value;
    if (term.type == KN_WEAK_BOOL) return value.integer ? "True" : "False";
    if (term.type == KN_WEAK_FLOAT) return kn_arena_format(lowerer->arena, "the float %g", value.real);
    kn_integer size = value.integer < 0 ? -(value.integer + 1) : value.integer;
    if (size >= UINT64_MAX && value.integer != UINT64_MAX)
        return kn_arena_format(lowerer->arena, "the integer %.17g", (double)value.integer);
    return kn_arena_format(lowerer->arena, "the integer %s%" PRIu64, value.integer < 0 ? "-" : "",
                           (uint64_t)size + (value.integer < 0));
}

const char *kn_describe(const kn_lowerer *lowerer, kn_object term) {
    switch (term.kind) {
    case KN_OBJECT_NONE: return "None";
    case KN_OBJECT_ELLIPSIS: return "an ellipsis";
    case KN_OBJECT_DTYPE: return kn_arena_format(lowerer->arena, "the dtype %s", kn_type_name(term.type));
    case KN_OBJECT_STRING: return kn_arena_format(lowerer->arena, "the string '%s'", term.text);
    case KN_OBJECT_WEAK: return describe_weak(lowerer, term);
    case KN_OBJECT_TUPLE: return "a tuple";
    case KN_OBJECT_LIST: return "a list";
    case KN_OBJECT_SLICE: return "a slice";
    default:
        return kn_arena_format(lowerer->arena, "an array of %s with shape %s", kn_type_name(term.type),
                               kn_shape_text(lowerer, term.tensor));
    }
}

kn_object kn_argument(const kn_lowerer *lowerer, const kn_object *args, const char *parameter) {
    int position = kn_builtin_parameter(lowerer->builtin, parameter);
    return position < 0 ? (kn_object){0} : args[position];
}

bool kn_is_passed(const kn_lowerer *lowerer, size_t position) {
    return kn_expr_argument(lowerer->request->graph, lowerer->node, position) != NULL;
}

kn_object kn_as_numeric(const kn_lowerer *lowerer, kn_object term) {
    if (term.kind != KN_OBJECT_WEAK && term.kind != KN_OBJECT_TENSOR)
        kn_reject(lowerer, KERNA_ERROR_TYPE, "%s takes an array or a number, not %s%s", kn_callee(lowerer),
                  kn_describe(lowerer, term), kn_is_sequence(term) ? "; pass an array as an input" : "");
    return term;
}

const kn_tensor *kn_as_tensor(kn_lowerer *lowerer, kn_object term) {
    if (kn_as_numeric(lowerer, term).kind == KN_OBJECT_TENSOR) return term.tensor;
    bool huge = term.type == KN_WEAK_INT &&
                kn_pin_less(lowerer, kn_weak_integer(lowerer, INT64_MAX, KN_FROM_TEXT), term);
    return kn_convert(lowerer, term, huge ? KERNA_UINT64 : kn_strong_type(term.type)).tensor;
}

static _Noreturn void refuse(const kn_lowerer *lowerer, kn_object term, const char *role,
                             const char *wanted) {
    bool strong_scalar = term.kind == KN_OBJECT_TENSOR && term.tensor->rank == 0;
    kn_reject(lowerer, KERNA_ERROR_TYPE, "%s must be %s, not %s%s", role, wanted, kn_describe(lowerer, term),
              strong_scalar ? "; it is needed before the program runs, so pass a plain (weak) number" : "");
}

kn_object kn_as_weak(const kn_lowerer *lowerer, kn_object term, const char *role) {
    if (term.kind != KN_OBJECT_WEAK) refuse(lowerer, term, role, "a number");
    return term;
}

int64_t kn_as_integer(kn_lowerer *lowerer, kn_object term, const char *role) {
    if (term.kind != KN_OBJECT_WEAK || term.type != KN_WEAK_INT) refuse(lowerer, term, role, "an integer");
    kn_integer value = kn_weak_pin(lowerer, term).integer;
    return (int64_t)KN_MAX(KN_MIN(value, INT64_MAX), -INT64_MAX);
}

int kn_as_integers(kn_lowerer *lowerer, kn_object term, const char *role, int64_t *integers) {
    const kn_object *items = kn_is_sequence(term) ? term.items : &term;
    uint32_t count = kn_is_sequence(term) ? term.count : 1;
    if (count > KERNA_MAX_RANK)
        kn_reject(lowerer, KERNA_ERROR_LIMIT, "%s is given %u axes, which passes the limit of %d",
                  kn_callee(lowerer), count, KERNA_MAX_RANK);
    for (uint32_t i = 0; i < count; i++) integers[i] = kn_as_integer(lowerer, items[i], role);
    return (int)count;
}

bool kn_as_flag(kn_lowerer *lowerer, kn_object term, const char *role) {
    if (!kn_given(term)) return false;
    if (term.kind != KN_OBJECT_WEAK || term.type == KN_WEAK_FLOAT)
        refuse(lowerer, term, role, "True or False");
    return kn_weak_pin(lowerer, term).integer != 0;
}

/* A dtype's name, or its code, such as "f4". */
static kerna_dtype dtype_spelled(const char *text) {
    static const char kinds[] = {
        [KN_KIND_BOOL] = 'b', [KN_KIND_UNSIGNED] = 'u', [KN_KIND_SIGNED] = 'i', [KN_KIND_FLOAT] = 'f'};
    for (kn_kind kind = KN_KIND_BOOL; kind <= KN_KIND_FLOAT; kind++)
        if (text[0] == kinds[kind] && strlen(text) == 2) return kn_dtype_of(kind, text[1] - '0');
    return kn_dtype_named(text);
}

kerna_dtype kn_as_dtype(const kn_lowerer *lowerer, kn_object term) {
    if (!kn_given(term)) return KERNA_DTYPE_NONE;
    if (term.kind == KN_OBJECT_DTYPE) return term.type;
    if (term.kind == KN_OBJECT_STRING) kn_check_refusal(term.text, lowerer->node->place);
    kerna_dtype dtype = term.kind == KN_OBJECT_STRING ? dtype_spelled(term.text) : KERNA_DTYPE_NONE;
    if (!dtype)
        kn_reject(lowerer, KERNA_ERROR_TYPE, "%s needs a dtype, such as float32, not %s", kn_callee(lowerer),
                  kn_describe(lowerer, term));
    return dtype;
}

static int resolve_axis(const kn_lowerer *lowerer, int64_t axis, int rank) {
    if (axis < -rank || axis >= rank)
        kn_reject(lowerer, KERNA_ERROR_AXIS,
                  "in %s, axis %" PRId64 " is out of bounds for an array of rank %d", kn_callee(lowerer),
                  axis, rank);
    return (int)(axis < 0 ? axis + rank : axis);
}

int kn_as_axis(kn_lowerer *lowerer, kn_object term, int rank) {
    return resolve_axis(lowerer, kn_as_integer(lowerer, term, "an axis"), rank);
}

int kn_as_axes(kn_lowerer *lowerer, kn_object term, int rank, int *axes) {
    int64_t given[KERNA_MAX_RANK];
    int count = kn_as_integers(lowerer, term, "an axis", given);
    for (int i = 0; i < count; i++) {
        axes[i] = resolve_axis(lowerer, given[i], rank);
        for (int earlier = 0; earlier < i; earlier++)
            if (axes[earlier] == axes[i])
                kn_reject(lowerer, KERNA_ERROR_VALUE, "%s is given axis %d twice, in %s", kn_callee(lowerer),
                          axes[i], kn_format_tuple(lowerer->arena, given, count));
    }
    return count;
}

uint64_t kn_as_axis_set(kn_lowerer *lowerer, kn_object term, int rank) {
    if (!kn_given(term)) return kn_axis_bit(rank) - 1;
    int axes[KERNA_MAX_RANK], count = kn_as_axes(lowerer, term, rank, axes);
    uint64_t set = 0;
    for (int i = 0; i < count; i++) set |= kn_axis_bit(axes[i]);
    return set;
}
