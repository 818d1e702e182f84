/* Conversions between dtypes. Each gives the correctly rounded result, and none calls a library.
 *
 * Some conversions take two steps, such as float64 to float16 by way of float32. Rounding to nearest twice
 * can be wrong: the first step may land exactly on a tie, which the second then breaks the wrong way. So
 * the first step rounds to odd, which records in the last bit that something was lost and can never make a
 * tie.
 *
 * A "short float" is a float16 or a bfloat16, held as an i16. */
#include "codegen/emit.h"

#include <float.h>
#include <math.h>

static bool is_short_float(kerna_dtype dtype) {
    return dtype == KERNA_FLOAT16 || dtype == KERNA_BFLOAT16;
}

/* Clears the low `count` bits, and sets the bit above them if any of them was set. If the result is later
 * rounded to at least two bits fewer, it gives what rounding the original would have given. */
static kn_value round_to_odd(kn_ir *ir, kn_value bits, int count) {
    uint64_t low = ((uint64_t)1 << count) - 1;
    /* The sum carries into bit `count` unless the low bits are all zero. */
    kn_value sticky = kn_add(ir, kn_mask(ir, bits, low), kn_integer_like(bits, low));
    return kn_mask(ir, kn_or(ir, bits, sticky), ~low);
}

/* Drops the low `count` bits, rounding to nearest and ties to even. */
static kn_value round_to_even(kn_ir *ir, kn_value bits, int count) {
    kn_value odd = kn_mask(ir, kn_shift_right(ir, bits, count, false), 1);
    kn_value nudged = kn_add(ir, kn_add(ir, bits, kn_integer_like(bits, (1U << (count - 1)) - 1)), odd);
    return kn_shift_right(ir, nudged, count, false);
}

static LLVMTypeRef half_type(kn_ir *ir, kn_value like) {
    LLVMTypeRef half = LLVMHalfTypeInContext(ir->context);
    return kn_lanes(like) == 1 ? half : LLVMVectorType(half, kn_lanes(like));
}

enum {
    /* float32 has this many more fraction bits than float16. */
    EXTRA_FRACTION = 23 - 10,
    /* The difference between the two exponent biases, at the position of float32's exponent field. */
    EXTRA_BIAS = (127 - 15) << 23,
    /* Bit patterns of float16 */
    HALF_SIGN = 0x8000,
    HALF_INFINITY = 0x7c00,
    HALF_NAN = 0x7e00,
    HALF_SMALLEST_NORMAL = 0x400
};

static kn_value widen_float16(kn_ir *ir, kn_value half) {
    if (ir->machine->converts_float16)
        return kn_to_precision(ir, LLVMBuildBitCast(ir->builder, half, half_type(ir, half), "half"),
                               KERNA_FLOAT32);
    kn_value bits = kn_resize(ir, half, 32, false), magnitude = kn_mask(ir, bits, HALF_SIGN - 1);
    /* Adding the extra bias twice turns the all-ones exponent of an infinity or a NaN into float32's. */
    kn_value bias = kn_select(ir, kn_is(ir, magnitude, LLVMIntSGE, HALF_INFINITY),
                              kn_integer_like(bits, 2 * EXTRA_BIAS), kn_integer_like(bits, EXTRA_BIAS));
    kn_value normal = kn_add(ir, kn_shift_left(ir, magnitude, EXTRA_FRACTION), bias);
    /* The bits of a subnormal float16 count multiples of 2 ** -24. */
    kn_value subnormal = kn_times(ir, kn_emit_cast(ir, magnitude, KERNA_INT32, KERNA_FLOAT32), 0x1p-24);
    kn_value is_subnormal = kn_is(ir, magnitude, LLVMIntSLT, HALF_SMALLEST_NORMAL);
    kn_value sign = kn_shift_left(ir, kn_mask(ir, bits, HALF_SIGN), 16);
    return kn_from_bits(ir, kn_or(ir, kn_select(ir, is_subnormal, kn_bits(ir, subnormal), normal), sign));
}

static kn_value narrow_to_float16(kn_ir *ir, kn_value x) {
    if (ir->machine->converts_float16)
        return LLVMBuildBitCast(ir->builder, LLVMBuildFPTrunc(ir->builder, x, half_type(ir, x), "half"),
                                kn_integer_type(ir, 16, x), "bits");
    /* 2 ** 16 becomes float16's infinity, and so must everything above it. */
    kn_value magnitude = kn_at_most(ir, kn_abs(ir, x), 0x1p16), bits = kn_bits(ir, magnitude);
    kn_value normal = round_to_even(ir, kn_sub(ir, bits, kn_integer_like(bits, EXTRA_BIAS)), EXTRA_FRACTION);
    /* Just above 0.5, float32 values are 2 ** -24 apart, as float16's subnormals are. So adding 0.5 does
     * the rounding, and leaves the subnormal's bits at the low end of the sum. */
    kn_value subnormal = kn_mask(ir, kn_bits(ir, kn_plus(ir, magnitude, 0.5)), HALF_SIGN - 1);
    kn_value result = kn_select(ir, kn_real_is(ir, magnitude, LLVMRealOLT, 0x1p-14), subnormal, normal);
    result = kn_select(ir, kn_real_compare(ir, x, LLVMRealUNO, x), kn_integer_like(bits, HALF_NAN), result);
    kn_value sign = kn_mask(ir, kn_shift_right(ir, kn_bits(ir, x), 16, false), HALF_SIGN);
    return kn_resize(ir, kn_or(ir, result, sign), 16, false);
}

static kn_value narrow_to_bfloat16(kn_ir *ir, kn_value x) {
    enum { QUIET = 0x40 }; /* set in a NaN, which could otherwise be truncated to an infinity */
    kn_value bits = kn_bits(ir, x);
    kn_value nan = kn_or(ir, kn_shift_right(ir, bits, 16, false), kn_integer_like(bits, QUIET));
    kn_value rounded = round_to_even(ir, bits, 16);
    return kn_resize(ir, kn_select(ir, kn_real_compare(ir, x, LLVMRealUNO, x), nan, rounded), 16, false);
}

static kn_value widen_short_float(kn_ir *ir, kn_value bits, kerna_dtype from) {
    if (from == KERNA_FLOAT16) return widen_float16(ir, bits);
    return kn_from_bits(ir, kn_shift_left(ir, kn_resize(ir, bits, 32, false), 16));
}

static kn_value real_to_real(kn_ir *ir, kn_value x, kerna_dtype to) {
    if (!is_short_float(to)) return kn_to_precision(ir, x, to);
    if (kn_is_double(x)) {
        /* This is two more fraction bits than float16 has, as rounding to odd requires. It is also few enough
         * that float32 holds them exactly, even in the range of bfloat16's subnormals. */
        enum { KEPT_FRACTION_BITS = 12 };
        kn_value shortened = round_to_odd(ir, kn_bits(ir, x), kn_fraction_bits(x) - KEPT_FRACTION_BITS);
        x = kn_to_precision(ir, kn_from_bits(ir, shortened), KERNA_FLOAT32);
    }
    return to == KERNA_FLOAT16 ? narrow_to_float16(ir, x) : narrow_to_bfloat16(ir, x);
}

/* Without AVX-512, x86 converts int64 one lane at a time. This stays in vectors by writing each 32-bit
 * half of x into the fraction of a float64 constant:
 *     low  = 2 ** 52 + (the low half)
 *     high = 2 ** 84 + 2 ** 63 + (the signed high half) * 2 ** 32
 * The 2 ** 63 flips the high half's sign bit, which makes it unsigned. Subtracting the constants from
 * `high` is exact, so only the final addition rounds. */
static kn_value int64_to_double_by_halves(kn_ir *ir, kn_value x) {
    kn_value low =
        kn_or(ir, kn_mask(ir, x, UINT32_MAX), kn_bits(ir, kn_real_like(kn_from_bits(ir, x), 0x1p52)));
    low = kn_from_bits(ir, low);
    kn_value high =
        kn_xor(ir, kn_shift_right(ir, x, 32, false), kn_bits(ir, kn_real_like(low, 0x1p84 + 0x1p63)));
    return kn_add(ir, kn_plus(ir, kn_from_bits(ir, high), -(0x1p84 + 0x1p63 + 0x1p52)), low);
}

static kn_value convert_integer(kn_ir *ir, kn_value x, bool is_signed, kerna_dtype to) {
    bool lacks_int64 = !ir->machine->converts_int64_vectors;
    if (lacks_int64 && is_signed && kn_lane_bits(x) == 64 && kn_lanes(x) > 1 && to == KERNA_FLOAT64)
        return int64_to_double_by_halves(ir, x);
    return LLVMBuildCast(ir->builder, is_signed ? LLVMSIToFP : LLVMUIToFP, x, kn_type_like(ir, to, x),
                         "real");
}

/* Returns a 64-bit integer that float64 holds exactly, and that rounds to any narrower float as `x` does. */
static kn_value fit_in_double(kn_ir *ir, kn_value x, bool is_signed) {
    const uint64_t exact = (uint64_t)1 << DBL_MANT_DIG;
    kn_value distance = is_signed ? kn_add(ir, x, kn_integer_like(x, exact)) : x;
    kn_value fits = kn_is(ir, distance, LLVMIntULT, is_signed ? 2 * exact : exact);
    return kn_select(ir, fits, x, round_to_odd(ir, x, 64 - DBL_MANT_DIG));
}

static kn_value integer_to_real(kn_ir *ir, kn_value x, bool is_signed, kerna_dtype to) {
    if (to == KERNA_FLOAT64) return convert_integer(ir, x, is_signed, to);
    int bits = kn_lane_bits(x);
    /* An integer that is too long for float32 to hold exactly overflows float16 in any case. bfloat16 has
     * float32's range, so going through float32 would round it twice. */
    bool rounds_twice = to == KERNA_BFLOAT16 && bits > 16;
    bool lacks_instruction = bits == 64 && kn_lanes(x) > 1 && !ir->machine->has_avx512;
    if (!rounds_twice && !lacks_instruction)
        return real_to_real(ir, convert_integer(ir, x, is_signed, KERNA_FLOAT32), to);
    if (bits == 64) x = fit_in_double(ir, x, is_signed);
    return real_to_real(ir, convert_integer(ir, x, is_signed, KERNA_FLOAT64), to);
}

/* Truncates and saturates, and turns NaN into 0. LLVM's own saturating conversions work one lane at a time,
 * so this clamps the float and uses the plain conversion. */
static kn_value real_to_integer(kn_ir *ir, kn_value x, kerna_dtype to) {
    int bits = 8 * kn_size(to);
    int value_bits = kn_is_signed(to) ? bits - 1 : bits;
    int precision = kn_fraction_bits(x) + 1;
    /* `past` is the largest integer plus 1, and `highest` is the last whole float below that. */
    double past = ldexp(1, value_bits);
    double highest = past - ldexp(1, KN_MAX(value_bits - precision, 0));
    kn_value clamped = kn_at_most(ir, kn_at_least(ir, x, kn_is_signed(to) ? -past : 0), highest);
    clamped = kn_select(ir, kn_real_compare(ir, x, LLVMRealORD, x), clamped, kn_real_like(x, 0));
    LLVMOpcode opcode = kn_is_signed(to) || bits < 32 ? LLVMFPToSI : LLVMFPToUI;
    kn_value result =
        LLVMBuildCast(ir->builder, opcode, clamped, kn_integer_type(ir, KN_MAX(bits, 32), x), "whole");
    if (value_bits <= precision) return kn_resize(ir, result, bits, false);
    /* The float cannot hold the largest integer, so the clamp has stopped short of it. */
    kn_value largest = kn_integer_like(result, UINT64_MAX >> (64 - KN_MIN(value_bits, 64)));
    return kn_select(ir, kn_real_is(ir, x, LLVMRealOGE, past), largest, result);
}

static kn_value bool_to_real(kn_ir *ir, kn_value x, kerna_dtype to) {
    kn_value one = real_to_real(ir, kn_real_of(kn_type_like(ir, KERNA_FLOAT32, x), 1), to);
    return kn_select(ir, x, one, LLVMConstNull(LLVMTypeOf(one)));
}

kn_value kn_emit_cast(kn_ir *ir, kn_value value, kerna_dtype from, kerna_dtype to) {
    if (from == to) return value;
    if (is_short_float(from)) return kn_emit_cast(ir, widen_short_float(ir, value, from), KERNA_FLOAT32, to);
    if (to == KERNA_BOOL)
        return kn_is_float(from) ? kn_real_is(ir, value, LLVMRealUNE, 0) : kn_is(ir, value, LLVMIntNE, 0);
    if (kn_is_float(from))
        return kn_is_float(to) ? real_to_real(ir, value, to) : real_to_integer(ir, value, to);
    if (!kn_is_float(to)) return kn_resize(ir, value, 8 * kn_size(to), kn_is_signed(from));
    return from == KERNA_BOOL ? bool_to_real(ir, value, to)
                              : integer_to_real(ir, value, kn_is_signed(from), to);
}
