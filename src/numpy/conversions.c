/* Casts, and the functions that give an operand's own values back, rounded or replaced. */
#include "numpy/functions.h"
#include "numpy/scatters.h"

#include <float.h>
#include <math.h>

/* Past this, a power of ten is infinite. */
enum { MOST_DECIMALS = DBL_MAX_10_EXP + 1 };

static kn_object lower_astype(kn_lowerer *lowerer, const kn_object *args) {
    kn_object x = kn_object_of(kn_as_tensor(lowerer, args[0]));
    kerna_dtype dtype = kn_as_dtype(lowerer, args[1]);
    return kn_convert(lowerer, x, dtype ? dtype : KERNA_FLOAT64);
}

static kn_object lower_asarray(kn_lowerer *lowerer, const kn_object *args) {
    kerna_dtype dtype = kn_as_dtype(lowerer, kn_argument(lowerer, args, "dtype"));
    if (!dtype) return kn_object_of(kn_as_tensor(lowerer, args[0]));
    return kn_convert(lowerer, kn_as_numeric(lowerer, args[0]), dtype);
}

static kn_object lower_toarray(kn_lowerer *lowerer, const kn_object *args) {
    return kn_object_of(kn_mark_dense(&lowerer->analysis, kn_as_tensor(lowerer, args[0])));
}

/* float32(x) and its kin. Python's own float, int and bool keep a weak number weak. */
static kn_object lower_constructor(kn_lowerer *lowerer, const kn_object *args) {
    kn_type type = lowerer->builtin->variant;
    kn_object x = kn_as_numeric(lowerer, args[0]);
    return kn_convert(lowerer, x, x.kind == KN_OBJECT_WEAK ? type : (kn_type)kn_strong_type(type));
}

/* As NumPy: scales by a power of ten, rounds to an integer, and scales back. */
static kn_object lower_round(kn_lowerer *lowerer, const kn_object *args) {
    kn_object x = kn_as_numeric(lowerer, args[0]);
    int64_t decimals = kn_given(args[1]) ? kn_as_integer(lowerer, args[1], "decimals") : 0;
    if (kn_type_is_integer(x.type) && decimals >= 0) return x;
    if (decimals == 0) return kn_apply_in(lowerer, kn_float_type(x.type), KN_OP_RINT, x, (kn_object){0});
    if (kn_type_is_bool(x.type)) kn_reject(lowerer, KERNA_ERROR_TYPE, "round takes no decimals for bool");
    double factor = 1;
    for (int64_t i = 0; i < KN_MIN(imaxabs(decimals), MOST_DECIMALS); i++) factor *= 10;
    kn_type type = kn_promote(x.type, KN_WEAK_FLOAT);
    kn_object power = kn_weak_real(lowerer, factor);
    kn_object scaled = kn_apply_in(lowerer, type, decimals > 0 ? KN_OP_MULTIPLY : KN_OP_DIVIDE, x, power);
    kn_object whole = kn_apply_in(lowerer, type, KN_OP_RINT, scaled, (kn_object){0});
    return kn_convert(lowerer,
                      kn_apply_in(lowerer, type, decimals > 0 ? KN_OP_DIVIDE : KN_OP_MULTIPLY, whole, power),
                      x.type);
}

static double largest_float(kn_type type) {
    switch (type) {
    case KERNA_FLOAT16: return 0x1.ffcp15;
    case KERNA_BFLOAT16: return 0x1.fep127;
    case KERNA_FLOAT32: return FLT_MAX;
    default: return DBL_MAX;
    }
}

static kn_object lower_nan_to_num(kn_lowerer *lowerer, const kn_object *args) {
    kn_type type = kn_as_numeric(lowerer, args[0]).type;
    if (!kn_type_is_float(type)) return args[0];
    const kn_object *replacements = args + 2; /* nan, posinf and neginf */
    for (int i = 0; i < 3; i++)
        if (replacements[i].kind == KN_OBJECT_TENSOR) type = kn_strong_type(type);
    const double specials[] = {NAN, INFINITY, -INFINITY};
    const double defaults[] = {0, largest_float(type), -largest_float(type)};
    kn_object x = kn_widen(lowerer, args[0], type), result = x;
    for (int i = 0; i < 3; i++) {
        kn_object found = i == 0 ? kn_apply2(lowerer, KN_OP_NOT_EQUAL, x, x)
                                 : kn_apply2(lowerer, KN_OP_EQUAL, x, kn_constant(lowerer, x, specials[i]));
        kn_object value = kn_given(replacements[i])
                              ? kn_widen(lowerer, kn_as_numeric(lowerer, replacements[i]), type)
                              : kn_constant(lowerer, x, defaults[i]);
        result = kn_choose(lowerer, found, value, result);
    }
    return kn_convert(lowerer, result, type);
}

/* After `x += y` and its kin, an array has the shape and dtype that it had. A scalar is simply replaced. */
static kn_object lower_update(kn_lowerer *lowerer, const kn_object *args) {
    if (args[0].kind != KN_OBJECT_TENSOR || args[0].tensor->rank == 0) return args[1];
    const kn_tensor *target = args[0].tensor, *result = kn_as_tensor(lowerer, args[1]);
    bool fits = kn_has_shape(result, target->shape, target->rank);
    if (!fits || !kn_casts_same_kind(result->dtype, target->dtype))
        kn_reject(lowerer, fits ? KERNA_ERROR_TYPE : KERNA_ERROR_VALUE,
                  "an update in place cannot turn %s into %s; write x = x + y, not x += y",
                  kn_describe(lowerer, args[0]), kn_describe(lowerer, args[1]));
    return kn_object_of(
        kn_replace_array(lowerer, target, kn_tensor_cast(&lowerer->builder, result, target->dtype)));
}

static kn_type type_of(const kn_lowerer *lowerer, kn_object object) {
    return object.kind == KN_OBJECT_DTYPE ? object.type : kn_as_numeric(lowerer, object).type;
}

static kn_object lower_result_type(kn_lowerer *lowerer, const kn_object *args) {
    kn_type type = type_of(lowerer, args[0]);
    if (kn_given(args[1])) type = kn_promote(type, type_of(lowerer, args[1]));
    return (kn_object){KN_OBJECT_DTYPE, kn_strong_type(type)};
}

const kn_builtin kn_conversion_builtins[] = {
    {{"astype"}, {"x", "dtype", "copy"}, 2, lower_astype},
    {{"asarray", "array"}, {"x", "dtype", "copy"}, 1, lower_asarray},
    {{"toarray", "todense"}, {"x"}, 1, lower_toarray},
    {{"copy"}, {"x"}, 1, lower_asarray},
    {{"round", "around"}, {"x", "decimals", "out"}, 1, lower_round},
    {{"nan_to_num"}, {"x", "copy", "nan", "posinf", "neginf"}, 1, lower_nan_to_num},
    {{"+="}, {"target", "result"}, 2, lower_update},
    {{"result_type"}, {"x1", "x2"}, 1, lower_result_type},
    {{"bool"}, {"x"}, 1, lower_constructor, KN_WEAK_BOOL},
    {{"int"}, {"x"}, 1, lower_constructor, KN_WEAK_INT},
    {{"float"}, {"x"}, 1, lower_constructor, KN_WEAK_FLOAT},
    {{"bool_"}, {"x"}, 1, lower_constructor, KERNA_BOOL},
    {{"int8"}, {"x"}, 1, lower_constructor, KERNA_INT8},
    {{"int16"}, {"x"}, 1, lower_constructor, KERNA_INT16},
    {{"int32"}, {"x"}, 1, lower_constructor, KERNA_INT32},
    {{"int64"}, {"x"}, 1, lower_constructor, KERNA_INT64},
    {{"uint8"}, {"x"}, 1, lower_constructor, KERNA_UINT8},
    {{"uint16"}, {"x"}, 1, lower_constructor, KERNA_UINT16},
    {{"uint32"}, {"x"}, 1, lower_constructor, KERNA_UINT32},
    {{"uint64"}, {"x"}, 1, lower_constructor, KERNA_UINT64},
    {{"float16"}, {"x"}, 1, lower_constructor, KERNA_FLOAT16},
    {{"bfloat16"}, {"x"}, 1, lower_constructor, KERNA_BFLOAT16},
    {{"float32"}, {"x"}, 1, lower_constructor, KERNA_FLOAT32},
    {{"float64"}, {"x"}, 1, lower_constructor, KERNA_FLOAT64},
    {{0}},
};
