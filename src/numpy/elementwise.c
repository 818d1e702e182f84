/* Operators and elementwise functions.
 *
 * In a row of the table, the `rule` picks the type that the operands meet in. They are converted to it, with
 * float32 in the place of a 16-bit float. Then the primitive in `variant` computes the result, or else
 * `expand` spells it out in several, and the result is rounded back. */
#include "numpy/choices.h"
#include "numpy/functions.h"
#include "numpy/sequences.h"

#include <math.h>

enum rule {
    COMMON,       /* the operands' promoted type */
    NUMBERS,      /* the same, and bool is refused */
    BOOL_AS_INT8, /* the same, and bool becomes int8 */
    BITS,         /* the same, and floats are refused */
    SHIFTS,       /* both of the last two */
    DIVISION,     /* the same if it is a float, and else float64 */
    FLOATS,       /* the narrowest float that holds each operand */
    SPECIAL,      /* float32 if every array is, and else float64, as in SciPy's special functions */
    TRUTHS        /* bool */
};

/* Past these exponents, multiplying is slower than the primitive or, for floats, less accurate than it. */
enum { MOST_INTEGER_FACTORS = 64, MOST_FLOAT_FACTORS = 4 };

/* For the rule FLOATS. Two integer arrays each become a float first: int8 and uint8 give float16, though they
 * promote to int16, which gives float32. */
static kn_type float_type(kn_type common, const kn_object *args, int count) {
    if (kn_type_is_float(common) || count == 1 || kn_is_weak(args[0].type) || kn_is_weak(args[1].type))
        return kn_float_type(common);
    return kn_promote(kn_float_type(args[0].type), kn_float_type(args[1].type));
}

static kn_type special_type(kn_type type) {
    if (kn_is_weak(type)) return KN_WEAK_FLOAT;
    return type == KERNA_FLOAT32 ? KERNA_FLOAT32 : KERNA_FLOAT64;
}

static _Noreturn void refuse_types(const kn_lowerer *lowerer, const kn_object *args, int count,
                                   const char *advice) {
    kn_reject(lowerer, KERNA_ERROR_TYPE, "%s does not take %s%s%s: %s", kn_callee(lowerer),
              kn_type_name(args[0].type), count > 1 ? " and " : "",
              count > 1 ? kn_type_name(args[1].type) : "", advice);
}

static kn_type operand_type(const kn_lowerer *lowerer, const kn_object *args) {
    const kn_builtin *builtin = lowerer->builtin;
    int count = builtin->required, rule = builtin->rule;
    kn_type type =
        kn_promote(kn_as_numeric(lowerer, args[0]).type, kn_as_numeric(lowerer, args[count - 1]).type);
    if (rule == TRUTHS) return kn_is_weak(type) ? KN_WEAK_BOOL : KERNA_BOOL;
    if (rule == FLOATS) return float_type(type, args, count);
    if (rule == SPECIAL) return kn_promote(special_type(args[0].type), special_type(args[count - 1].type));
    if (rule == DIVISION) return kn_promote(type, KN_WEAK_FLOAT);
    if ((rule == BITS || rule == SHIFTS) && kn_type_is_float(type))
        refuse_types(lowerer, args, count,
                     kn_type_is_float(args[0].type) || kn_type_is_float(args[count - 1].type)
                         ? "it needs integers or bools (a comparison beside & or | needs brackets)"
                         : "no integer dtype holds both");
    /* Python's own bools count as integers. */
    if (type == KN_WEAK_BOOL) return rule == BITS ? KN_WEAK_BOOL : KN_WEAK_INT;
    if (type != KERNA_BOOL || rule == COMMON || rule == BITS) return type;
    if (rule == NUMBERS) refuse_types(lowerer, args, count, "use ~ or ^ on bools, or cast them with astype");
    return KERNA_INT8;
}

/* Rounds a result that was computed in float32 for a 16-bit float. */
static kn_object narrow(kn_lowerer *lowerer, kn_object result, kn_type type) {
    return kn_is_half(type) && result.type == KERNA_FLOAT32 ? kn_convert(lowerer, result, type) : result;
}

static bool is_literal(kn_object object) {
    return object.kind == KN_OBJECT_WEAK && object.weak->origin == KN_FROM_TEXT;
}

/* Integers are divided and shifted far faster by a constant. */
static kn_object second_operand(kn_lowerer *lowerer, kn_op op, kn_object object, kn_type type) {
    bool gains_by_constant = op == KN_OP_FLOOR_DIVIDE || op == KN_OP_REMAINDER || op == KN_OP_FMOD ||
                             op == KN_OP_LEFT_SHIFT || op == KN_OP_RIGHT_SHIFT;
    if (!gains_by_constant || !is_literal(object) || kn_is_weak(type) || kn_is_float(type))
        return kn_widen(lowerer, object, type);
    return kn_object_of(kn_tensor_constant(&lowerer->builder, type, kn_weak_bits(lowerer, object, type)));
}

/* Applies the primitive, or what stands for it where NumPy's function takes a type that it does not. */
static kn_object apply_primitive(kn_lowerer *lowerer, kn_op op, const kn_object *operands) {
    if (kn_op_takes(op, kn_type_kind(operands[0].type))) return kn_apply(lowerer, op, operands);
    /* What is left is abs or a rounding that changes nothing, or arithmetic on bools. */
    if (kn_ops[op].arity == 1) return operands[0];
    return kn_apply(lowerer, op == KN_OP_ADD || op == KN_OP_MAXIMUM ? KN_OP_OR : KN_OP_AND, operands);
}

static kn_object lower_elementwise(kn_lowerer *lowerer, const kn_object *args) {
    const kn_builtin *builtin = lowerer->builtin;
    kn_type type = operand_type(lowerer, args);
    kn_object operands[3] = {kn_widen(lowerer, args[0], type)};
    if (builtin->required > 1) operands[1] = second_operand(lowerer, builtin->variant, args[1], type);
    kn_object result = builtin->expand ? builtin->expand(lowerer, operands)
                                       : apply_primitive(lowerer, builtin->variant, operands);
    return narrow(lowerer, result, type);
}

static kn_object lower_add(kn_lowerer *lowerer, const kn_object *args) {
    if (kn_is_sequence(args[0]) && kn_is_sequence(args[1]))
        return kn_join_sequences(lowerer, args[0], args[1]);
    return lower_elementwise(lowerer, args);
}

static kn_object expand_positive(kn_lowerer *lowerer, const kn_object *x) {
    (void)lowerer;
    return *x;
}

static kn_object expand_square(kn_lowerer *lowerer, const kn_object *x) {
    return kn_apply2(lowerer, KN_OP_MULTIPLY, *x, *x);
}

/* For integers it is rounded towards zero, so only 1 and -1 have one that is not 0. */
static kn_object expand_reciprocal(kn_lowerer *lowerer, const kn_object *x) {
    kn_object one = kn_constant(lowerer, *x, 1);
    if (kn_type_is_float(x->type)) return kn_apply2(lowerer, KN_OP_DIVIDE, one, *x);
    kn_object is_unit = kn_apply2(lowerer, KN_OP_EQUAL, kn_apply1(lowerer, KN_OP_ABS, *x), one);
    return kn_choose(lowerer, is_unit, *x, kn_constant(lowerer, *x, 0));
}

static kn_object expand_sign(kn_lowerer *lowerer, const kn_object *x) {
    kn_object zero = kn_constant(lowerer, *x, 0), one = kn_constant(lowerer, *x, 1);
    if (kn_type_kind(x->type) == KN_KIND_UNSIGNED) return kn_apply2(lowerer, KN_OP_MINIMUM, *x, one);
    /* abs keeps a NaN, and makes either zero positive. */
    kn_object rest = kn_choose(lowerer, kn_apply2(lowerer, KN_OP_LESS, *x, zero),
                               kn_constant(lowerer, *x, -1), kn_apply1(lowerer, KN_OP_ABS, *x));
    return kn_choose(lowerer, kn_apply2(lowerer, KN_OP_LESS, zero, *x), one, rest);
}

static kn_object expand_signbit(kn_lowerer *lowerer, const kn_object *x) {
    kn_object unit = kn_apply2(lowerer, KN_OP_COPYSIGN, kn_constant(lowerer, *x, 1), *x);
    return kn_apply2(lowerer, KN_OP_LESS, unit, kn_constant(lowerer, *x, 0));
}

static kn_object expand_isnan(kn_lowerer *lowerer, const kn_object *x) {
    return kn_apply2(lowerer, KN_OP_NOT_EQUAL, *x, *x);
}

/* isinf and isfinite. */
static kn_object expand_against_infinity(kn_lowerer *lowerer, const kn_object *x) {
    return kn_apply2(lowerer, lowerer->builtin->variant, kn_apply1(lowerer, KN_OP_ABS, *x),
                     kn_constant(lowerer, *x, INFINITY));
}

/* NumPy works the factor out in the operand's precision. */
static kn_object scale(kn_lowerer *lowerer, kn_object x, double numerator, double denominator) {
    double factor = x.type == KERNA_FLOAT32 ? (float)numerator / (float)denominator : numerator / denominator;
    return kn_apply2(lowerer, KN_OP_MULTIPLY, x, kn_constant(lowerer, x, factor));
}

static kn_object expand_radians(kn_lowerer *lowerer, const kn_object *x) {
    return scale(lowerer, *x, M_PI, 180);
}

static kn_object expand_degrees(kn_lowerer *lowerer, const kn_object *x) {
    return scale(lowerer, *x, 180, M_PI);
}

/* x ** factors, by repeated squaring. */
static kn_object multiply_out(kn_lowerer *lowerer, kn_object x, int factors) {
    if (factors == 1) return x;
    kn_object half = multiply_out(lowerer, x, factors / 2);
    kn_object even = expand_square(lowerer, &half);
    return factors % 2 ? kn_apply2(lowerer, KN_OP_MULTIPLY, even, x) : even;
}

/* None, unless something cheaper than the primitive serves. codegen/power.c gives the same bits. */
static kn_object expand_literal_power(kn_lowerer *lowerer, kn_object x, double exponent) {
    bool real = kn_type_is_float(x.type);
    if (real && exponent == 0.5) return kn_apply1(lowerer, KN_OP_SQRT, x);
    if (real && exponent == -1) return expand_reciprocal(lowerer, &x);
    if (exponent >= 1 && exponent <= (real ? MOST_FLOAT_FACTORS : MOST_INTEGER_FACTORS) &&
        exponent == floor(exponent))
        return multiply_out(lowerer, x, (int)exponent);
    return (kn_object){0};
}

static bool is_negative_integer(kn_lowerer *lowerer, kn_object object) {
    return object.type == KN_WEAK_INT &&
           kn_pin_less(lowerer, object, kn_weak_integer(lowerer, 0, KN_FROM_TEXT));
}

/* A negative power of an integer is a float in Python, and an error in NumPy. */
static kn_object lower_power(kn_lowerer *lowerer, const kn_object *args) {
    kn_type type = operand_type(lowerer, args);
    if (kn_type_kind(type) == KN_KIND_SIGNED && is_negative_integer(lowerer, args[1])) {
        if (!kn_is_weak(type))
            kn_reject(lowerer, KERNA_ERROR_VALUE,
                      "integers (%s) cannot be raised to a negative integer power; cast them to a float",
                      kn_type_name(args[0].type));
        type = KN_WEAK_FLOAT;
    }
    kn_object base = kn_widen(lowerer, args[0], type), result = {0};
    if (!kn_is_weak(type) && is_literal(args[1]))
        result = expand_literal_power(lowerer, base,
                                      kn_weak_cast(lowerer, args[1], KN_WEAK_FLOAT).weak->value.real);
    if (!kn_given(result)) result = kn_apply2(lowerer, KN_OP_POWER, base, kn_widen(lowerer, args[1], type));
    return narrow(lowerer, result, type);
}

/* NumPy's operator, unlike its function, squares bools in int8. */
static kn_object lower_power_operator(kn_lowerer *lowerer, const kn_object *args) {
    if (args[0].kind != KN_OBJECT_TENSOR || args[0].type != KERNA_BOOL || args[1].type != KN_WEAK_INT ||
        kn_weak_pin(lowerer, args[1]).integer != 2)
        return lower_power(lowerer, args);
    return kn_convert(lowerer, args[0], KERNA_INT8);
}

/* For a weak integer that the other operand's dtype cannot hold: -1 if it is below that range, 1 if above. */
static int side_of_range(kn_lowerer *lowerer, kn_object object, kn_type type) {
    if (object.type != KN_WEAK_INT || kn_is_weak(type) || kn_is_float(type)) return 0;
    if (kn_pin_less(lowerer, object, kn_weak_integer(lowerer, kn_lowest(type), KN_FROM_TEXT))) return -1;
    return kn_pin_less(lowerer, kn_weak_integer(lowerer, kn_highest(type), KN_FROM_TEXT), object) ? 1 : 0;
}

/* The comparison's answer where its first operand is known to be less than the second, or greater. */
static bool known_answer(kn_op op, bool first_is_less) {
    return op == KN_OP_NOT_EQUAL || (op != KN_OP_EQUAL && first_is_less);
}

/* No dtype holds both a signed integer and a uint64, but a negative one settles the answer. */
static kn_object compare_mixed_signs(kn_lowerer *lowerer, kn_op op, kn_object a, kn_object b) {
    bool first_is_signed = kn_is_signed(a.type);
    kn_object x = first_is_signed ? a : b;
    kn_object negative = kn_apply2(lowerer, KN_OP_LESS, x, kn_constant(lowerer, x, 0));
    kn_object answer =
        kn_apply2(lowerer, op, kn_convert(lowerer, a, KERNA_UINT64), kn_convert(lowerer, b, KERNA_UINT64));
    return kn_choose(lowerer, negative, kn_constant(lowerer, answer, known_answer(op, first_is_signed)),
                     answer);
}

static kn_object compare(kn_lowerer *lowerer, kn_object a, kn_object b) {
    kn_op op = lowerer->builtin->variant;
    kn_type type = operand_type(lowerer, (kn_object[]){a, b});
    if (kn_type_is_float(type) && !kn_type_is_float(a.type) && !kn_type_is_float(b.type))
        return compare_mixed_signs(lowerer, op, a, b);
    int side = side_of_range(lowerer, a, type) - side_of_range(lowerer, b, type);
    if (side) { /* the answer is the same everywhere, and x == x or x != x gives it the array's shape */
        kn_object array = kn_is_weak(a.type) ? b : a;
        return kn_apply2(lowerer, known_answer(op, side < 0) ? KN_OP_EQUAL : KN_OP_NOT_EQUAL, array, array);
    }
    kn_object first = kn_widen(lowerer, a, type);
    return kn_apply2(lowerer, op, first, kn_widen(lowerer, b, type));
}

static kn_object lower_comparison(kn_lowerer *lowerer, const kn_object *args) {
    return compare(lowerer, args[0], args[1]);
}

/* a > b is b < a. */
static kn_object lower_mirrored(kn_lowerer *lowerer, const kn_object *args) {
    return compare(lowerer, args[1], args[0]);
}

static kn_object lower_where(kn_lowerer *lowerer, const kn_object *args) {
    kn_type type = kn_promote(kn_as_numeric(lowerer, args[1]).type, kn_as_numeric(lowerer, args[2]).type);
    if (!kn_is_weak(kn_as_numeric(lowerer, args[0]).type)) type = kn_strong_type(type);
    kn_object operands[3] = {kn_convert(lowerer, args[0], kn_is_weak(type) ? KN_WEAK_BOOL : KERNA_BOOL)};
    for (int i = 1; i < 3; i++) operands[i] = kn_convert(lowerer, args[i], type);
    return kn_apply(lowerer, KN_OP_WHERE, operands);
}

/* One side of clip, in `type`. A weak bound past the end of the range of `own`, which is the clipped
 * operand's type, binds nothing. */
static kn_object apply_bound(kn_lowerer *lowerer, kn_op op, kn_object x, kn_object bound, kn_type type,
                             kn_type own) {
    if (!kn_given(bound)) return x;
    if (bound.type == KN_WEAK_INT && !kn_is_weak(own) && kn_type_is_integer(own)) {
        kn_integer end = op == KN_OP_MAXIMUM ? kn_lowest(own) : kn_highest(own);
        if (op == KN_OP_MAXIMUM || type == own)
            bound = kn_apply2(lowerer, op, bound, kn_weak_integer(lowerer, end, KN_FROM_TEXT));
        else if (!kn_pin_less(lowerer, bound, kn_weak_integer(lowerer, end, KN_FROM_TEXT)))
            return x;
    }
    return apply_primitive(lowerer, op, (kn_object[3]){x, kn_widen(lowerer, bound, type)});
}

/* Promotion is not associative. NumPy promotes the arrays among themselves first. */
static kn_object lower_clip(kn_lowerer *lowerer, const kn_object *args) {
    kn_type strong = KN_WEAK_BOOL, weak = KN_WEAK_BOOL;
    for (int i = 0; i < 3; i++) {
        if (i > 0 && !kn_given(args[i])) continue;
        if (kn_is_weak(kn_as_numeric(lowerer, args[i]).type))
            weak = kn_promote(weak, args[i].type);
        else
            strong = kn_promote(strong, args[i].type);
    }
    kn_type type = kn_promote(strong, weak);
    kn_object x =
        apply_bound(lowerer, KN_OP_MAXIMUM, kn_widen(lowerer, args[0], type), args[1], type, args[0].type);
    return narrow(lowerer, apply_bound(lowerer, KN_OP_MINIMUM, x, args[2], type, args[0].type), type);
}

/* `count` is that of the operands, and the last arguments are the function's names. An `op` of COUNT means
 * that the function has no primitive of its own. */
#define ROW(lower, count, op, rule, expand, ...)                                                             \
    {{__VA_ARGS__}, {(count) > 1 ? "x1" : "x", (count) > 1 ? "x2" : NULL},                                   \
     count,         lower,                                                                                   \
     KN_OP_##op,    rule,                                                                                    \
     expand,        .has_outer = (count) == 2}
#define UNARY(op, rule, ...) ROW(lower_elementwise, 1, op, rule, NULL, __VA_ARGS__)
#define BINARY(op, rule, ...) ROW(lower_elementwise, 2, op, rule, NULL, __VA_ARGS__)
#define EXPANDED(expand, rule, ...) ROW(lower_elementwise, 1, COUNT, rule, expand, __VA_ARGS__)

const kn_builtin kn_elementwise_builtins[] = {
    ROW(lower_add, 2, ADD, COMMON, NULL, "add"),
    BINARY(SUBTRACT, NUMBERS, "subtract"),
    BINARY(MULTIPLY, COMMON, "multiply"),
    BINARY(DIVIDE, DIVISION, "divide", "true_divide"),
    BINARY(FLOOR_DIVIDE, BOOL_AS_INT8, "floor_divide"),
    BINARY(REMAINDER, BOOL_AS_INT8, "remainder", "mod"),
    BINARY(FMOD, BOOL_AS_INT8, "fmod"),
    ROW(lower_power, 2, POWER, BOOL_AS_INT8, NULL, "power", "pow"),
    ROW(lower_power_operator, 2, POWER, BOOL_AS_INT8, NULL, "power", "**"),
    UNARY(NEGATIVE, NUMBERS, "negative"),
    EXPANDED(expand_positive, NUMBERS, "positive"),
    ROW(lower_comparison, 2, EQUAL, COMMON, NULL, "equal"),
    ROW(lower_comparison, 2, NOT_EQUAL, COMMON, NULL, "not_equal"),
    ROW(lower_comparison, 2, LESS, COMMON, NULL, "less"),
    ROW(lower_comparison, 2, LESS_EQUAL, COMMON, NULL, "less_equal"),
    ROW(lower_mirrored, 2, LESS, COMMON, NULL, "greater"),
    ROW(lower_mirrored, 2, LESS_EQUAL, COMMON, NULL, "greater_equal"),
    BINARY(AND, BITS, "bitwise_and"),
    BINARY(OR, BITS, "bitwise_or"),
    BINARY(XOR, BITS, "bitwise_xor"),
    UNARY(INVERT, BITS, "invert", "bitwise_not", "bitwise_invert"),
    BINARY(LEFT_SHIFT, SHIFTS, "left_shift", "bitwise_left_shift"),
    BINARY(RIGHT_SHIFT, SHIFTS, "right_shift", "bitwise_right_shift"),
    BINARY(AND, TRUTHS, "logical_and"),
    BINARY(OR, TRUTHS, "logical_or"),
    BINARY(XOR, TRUTHS, "logical_xor"),
    UNARY(INVERT, TRUTHS, "logical_not"),
    UNARY(ABS, COMMON, "abs", "absolute"),
    UNARY(ABS, FLOATS, "fabs"),
    EXPANDED(expand_sign, NUMBERS, "sign"),
    EXPANDED(expand_square, BOOL_AS_INT8, "square"),
    UNARY(SQRT, FLOATS, "sqrt"),
    UNARY(CBRT, FLOATS, "cbrt"),
    EXPANDED(expand_positive, BOOL_AS_INT8, "conjugate", "conj"),
    EXPANDED(expand_reciprocal, BOOL_AS_INT8, "reciprocal"),
    UNARY(FLOOR, COMMON, "floor"),
    UNARY(CEIL, COMMON, "ceil"),
    UNARY(TRUNC, COMMON, "trunc"),
    UNARY(RINT, FLOATS, "rint"),
    BINARY(MINIMUM, COMMON, "minimum"),
    BINARY(MAXIMUM, COMMON, "maximum"),
    ROW(lower_elementwise, 2, COUNT, COMMON, kn_expand_fmin, "fmin"),
    ROW(lower_elementwise, 2, COUNT, COMMON, kn_expand_fmax, "fmax"),
    {{"clip"}, {"x", "min", "max", "out"}, 1, lower_clip},
    {{"where"}, {"condition", "x", "y"}, 3, lower_where},
    BINARY(COPYSIGN, FLOATS, "copysign"),
    EXPANDED(expand_signbit, FLOATS, "signbit"),
    EXPANDED(expand_radians, FLOATS, "radians", "deg2rad"),
    EXPANDED(expand_degrees, FLOATS, "degrees", "rad2deg"),
    EXPANDED(expand_isnan, COMMON, "isnan"),
    ROW(lower_elementwise, 1, EQUAL, FLOATS, expand_against_infinity, "isinf"),
    ROW(lower_elementwise, 1, LESS, FLOATS, expand_against_infinity, "isfinite"),
    UNARY(EXP, FLOATS, "exp"),
    UNARY(EXP2, FLOATS, "exp2"),
    UNARY(EXPM1, FLOATS, "expm1"),
    UNARY(LOG, FLOATS, "log"),
    UNARY(LOG2, FLOATS, "log2"),
    UNARY(LOG10, FLOATS, "log10"),
    UNARY(LOG1P, FLOATS, "log1p"),
    BINARY(LOGADDEXP, FLOATS, "logaddexp"),
    BINARY(HYPOT, FLOATS, "hypot"),
    UNARY(SIN, FLOATS, "sin"),
    UNARY(COS, FLOATS, "cos"),
    UNARY(TAN, FLOATS, "tan"),
    UNARY(ARCSIN, FLOATS, "arcsin", "asin"),
    UNARY(ARCCOS, FLOATS, "arccos", "acos"),
    UNARY(ARCTAN, FLOATS, "arctan", "atan"),
    BINARY(ARCTAN2, FLOATS, "arctan2", "atan2"),
    UNARY(SINH, FLOATS, "sinh"),
    UNARY(COSH, FLOATS, "cosh"),
    UNARY(TANH, FLOATS, "tanh"),
    UNARY(ARCSINH, FLOATS, "arcsinh", "asinh"),
    UNARY(ARCCOSH, FLOATS, "arccosh", "acosh"),
    UNARY(ARCTANH, FLOATS, "arctanh", "atanh"),
    UNARY(ERF, FLOATS, "erf", "special.erf"),
    UNARY(SIGMOID, FLOATS, "sigmoid", "special.expit"),
    UNARY(ERFC, SPECIAL, "erfc", "special.erfc"),
    UNARY(NDTR, SPECIAL, "ndtr", "special.ndtr"),
    ROW(lower_elementwise, 2, COUNT, SPECIAL, kn_expand_xlogy, "xlogy", "special.xlogy"),
    {{0}},
};
