/* Elementwise functions that compare values, and choose among them. */
#include "numpy/choices.h"

#include "numpy/composition.h"
#include "numpy/functions.h"

/* The first operand where it wins, or where the second is NaN. */
static kn_object choose_number(kn_lowerer *lowerer, kn_object first_wins, const kn_object *x) {
    if (kn_type_is_float(x[1].type))
        first_wins =
            kn_apply2(lowerer, KN_OP_OR, first_wins, kn_apply2(lowerer, KN_OP_NOT_EQUAL, x[1], x[1]));
    return kn_choose(lowerer, first_wins, x[0], x[1]);
}

kn_object kn_expand_fmin(kn_lowerer *lowerer, const kn_object *x) {
    return choose_number(lowerer, kn_apply2(lowerer, KN_OP_LESS_EQUAL, x[0], x[1]), x);
}

kn_object kn_expand_fmax(kn_lowerer *lowerer, const kn_object *x) {
    return choose_number(lowerer, kn_apply2(lowerer, KN_OP_LESS_EQUAL, x[1], x[0]), x);
}

/* x * log(y), but 0 where x is 0 and y is not NaN. */
kn_object kn_expand_xlogy(kn_lowerer *lowerer, const kn_object *x) {
    kn_object zero = kn_constant(lowerer, x[0], 0), is_zero = kn_apply2(lowerer, KN_OP_EQUAL, x[0], zero);
    kn_object vanishes = kn_apply2(lowerer, KN_OP_AND, is_zero, kn_apply2(lowerer, KN_OP_EQUAL, x[1], x[1]));
    return kn_choose(lowerer, vanishes, zero,
                     kn_apply2(lowerer, KN_OP_MULTIPLY, x[0], kn_apply1(lowerer, KN_OP_LOG, x[1])));
}

static kn_object as_operand(kn_lowerer *lowerer, kn_object object) {
    return kn_is_numeric(object) ? object : kn_object_of(kn_as_array(lowerer, object));
}

static kn_object tolerance(kn_lowerer *lowerer, kn_object given, double usual) {
    return kn_given(given) ? as_operand(lowerer, given) : kn_weak_real(lowerer, usual);
}

/* |a - b| <= atol + rtol * |b| for a finite b, or else a == b. */
static kn_object lower_isclose(kn_lowerer *lowerer, const kn_object *args) {
    kn_object a = as_operand(lowerer, args[0]), b = as_operand(lowerer, args[1]);
    b = kn_convert(lowerer, b, kn_promote(b.type, KN_WEAK_FLOAT));
    kn_object relative =
        kn_compose2(lowerer, "multiply", tolerance(lowerer, args[2], 1e-5), kn_compose1(lowerer, "abs", b));
    kn_object allowed = kn_compose2(lowerer, "add", tolerance(lowerer, args[3], 1e-8), relative);
    kn_object distance = kn_compose1(lowerer, "abs", kn_compose2(lowerer, "subtract", a, b));
    kn_object is_close = kn_compose2(lowerer, "less_equal", distance, allowed);
    is_close = kn_compose2(lowerer, "logical_and", is_close, kn_compose1(lowerer, "isfinite", b));
    is_close = kn_compose2(lowerer, "logical_or", is_close, kn_compose2(lowerer, "equal", a, b));
    if (!kn_as_flag(lowerer, args[4], "equal_nan")) return is_close;
    kn_object first_is_nan = kn_compose1(lowerer, "isnan", a);
    kn_object are_nan = kn_compose2(lowerer, "logical_and", first_is_nan, kn_compose1(lowerer, "isnan", b));
    return kn_compose2(lowerer, "logical_or", is_close, are_nan);
}

static kn_object lower_allclose(kn_lowerer *lowerer, const kn_object *args) {
    return kn_compose1(lowerer, "all", lower_isclose(lowerer, args));
}

/* Promotion is not associative. NumPy promotes the arrays among themselves first. */
static kerna_dtype common_dtype(const kn_object *values, size_t count) {
    kn_type strong = KN_WEAK_BOOL, weak = KN_WEAK_BOOL;
    for (size_t i = 0; i < count; i++) {
        if (kn_is_weak(values[i].type))
            weak = kn_promote(weak, values[i].type);
        else
            strong = kn_promote(strong, values[i].type);
    }
    return kn_strong_type(kn_promote(strong, weak));
}

/* The first condition that holds picks its choice. */
static kn_object lower_select(kn_lowerer *lowerer, const kn_object *args) {
    kn_object conditions = args[0], choices = args[1];
    if (!kn_is_sequence(conditions) || !kn_is_sequence(choices))
        kn_reject(lowerer, KERNA_ERROR_TYPE, "select takes a list of conditions and a list of choices");
    size_t count = conditions.count;
    if (count == 0 || count != choices.count)
        kn_reject(lowerer, KERNA_ERROR_VALUE,
                  "select needs one choice for each of one or more conditions, not %u for %zu", choices.count,
                  count);
    kn_object *values = KN_NEW(lowerer->scratch, kn_object, count + 1);
    for (size_t i = 0; i < count; i++) values[i] = as_operand(lowerer, choices.items[i]);
    values[count] =
        kn_given(args[2]) ? as_operand(lowerer, args[2]) : kn_weak_integer(lowerer, 0, KN_FROM_TEXT);
    kerna_dtype dtype = common_dtype(values, count + 1);
    kn_object result = kn_convert(lowerer, values[count], dtype);
    for (size_t i = count; i-- > 0;) {
        kn_object condition = kn_object_of(kn_as_array(lowerer, conditions.items[i]));
        if (condition.type != KERNA_BOOL)
            kn_reject(lowerer, KERNA_ERROR_TYPE, "condition %zu of select must be bool, not %s", i,
                      kn_type_name(condition.type));
        result = kn_choose(lowerer, condition, kn_convert(lowerer, values[i], dtype), result);
    }
    return result;
}

const kn_builtin kn_choice_builtins[] = {
    {{"isclose"}, {"a", "b", "rtol", "atol", "equal_nan"}, 2, lower_isclose},
    {{"allclose"}, {"a", "b", "rtol", "atol", "equal_nan"}, 2, lower_allclose},
    {{"select"}, {"condlist", "choicelist", "default"}, 2, lower_select},
    {{0}},
};
