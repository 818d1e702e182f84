#include "tests/codegen/reference.h"

#include "support/arena.h"
#include "tests/support/suite.h"

#include <float.h>
#include <math.h>

static const int fraction_bits[] = {
    [KERNA_FLOAT16] = 10, [KERNA_BFLOAT16] = 7, [KERNA_FLOAT32] = 23, [KERNA_FLOAT64] = 52};

static uint64_t all_ones(kerna_dtype dtype) {
    return UINT64_MAX >> (64 - 8 * kn_size(dtype));
}

static uint64_t sign_bit(kerna_dtype dtype) {
    return all_ones(dtype) / 2 + 1;
}

static uint64_t infinity_bits(kerna_dtype dtype) {
    return sign_bit(dtype) - ((uint64_t)1 << fraction_bits[dtype]);
}

/* The exponent of the smallest subnormal. */
static int lowest_exponent(kerna_dtype dtype) {
    return 1 - (int)(infinity_bits(dtype) >> fraction_bits[dtype]) / 2 - fraction_bits[dtype];
}

/* The exponent of the last place of a finite value. */
static int last_place(kerna_dtype dtype, long double value) {
    if (value == 0) return lowest_exponent(dtype);
    return KN_MAX(ilogbl(value) - fraction_bits[dtype], lowest_exponent(dtype));
}

static int64_t extend(kerna_dtype dtype, uint64_t bits) {
    return (int64_t)(kn_is_signed(dtype) && (bits & sign_bit(dtype)) ? bits | ~all_ones(dtype) : bits);
}

long double decode(kerna_dtype dtype, uint64_t bits) {
    if (dtype == KERNA_BOOL) return bits != 0;
    if (!kn_is_float(dtype))
        return kn_is_signed(dtype) ? (long double)extend(dtype, bits) : (long double)bits;
    uint64_t size = bits & (sign_bit(dtype) - 1), field = size >> fraction_bits[dtype];
    uint64_t steps = field ? field - 1 : 0;
    long double value = ldexpl(size - (steps << fraction_bits[dtype]), lowest_exponent(dtype) + (int)steps);
    if (size >= infinity_bits(dtype)) value = size == infinity_bits(dtype) ? INFINITY : NAN;
    return bits & sign_bit(dtype) ? -value : value;
}

static uint64_t encode_integer(kerna_dtype dtype, long double value) {
    uint64_t lowest = kn_is_signed(dtype) ? sign_bit(dtype) : 0, highest = (lowest - 1) & all_ones(dtype);
    if (isnan(value)) return 0;
    if (value <= decode(dtype, lowest)) return lowest;
    if (value >= decode(dtype, highest)) return highest;
    return (value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value) & all_ones(dtype);
}

uint64_t encode(kerna_dtype dtype, long double value) {
    if (dtype == KERNA_BOOL) return value != 0;
    if (!kn_is_float(dtype)) return encode_integer(dtype, value);
    uint64_t sign = signbit(value) ? sign_bit(dtype) : 0, infinity = infinity_bits(dtype);
    if (isnan(value)) return sign | infinity | (uint64_t)1 << (fraction_bits[dtype] - 1);
    if (fabsl(value) >= 2 * decode(dtype, infinity - 1)) return sign | infinity;
    int place = last_place(dtype, value);
    uint64_t units = (uint64_t)rintl(ldexpl(fabsl(value), -place));
    return sign |
           KN_MIN(((uint64_t)(place - lowest_exponent(dtype)) << fraction_bits[dtype]) + units, infinity);
}

double error_in_ulps(kerna_dtype dtype, uint64_t bits, long double wanted) {
    long double got = decode(dtype, bits);
    if (isnan(wanted) || isnan(got)) return isnan(wanted) && isnan(got) ? 0 : INFINITY;
    if (bits == encode(dtype, wanted)) return 0;
    if (isinf(wanted) || wanted == 0 || !signbit(got) != !signbit(wanted)) return INFINITY;
    /* An infinity stands one step above the largest float. */
    if (isinf(got)) got = 2 * decode(dtype, bits - ((uint64_t)1 << fraction_bits[dtype]));
    return (double)ldexpl(fabsl(got - wanted), -last_place(dtype, wanted));
}

static long double sigmoid(long double x) {
    return 1 / (1 + expl(-x));
}

/* 113 bits, since logaddexp's terms can cancel. */
#if defined(__x86_64__)
typedef __float128 quad;
quad expf128(quad x), log1pf128(quad x);
#define SOFTPLUS(x) log1pf128(expf128(x))
#else
typedef long double quad;
#define SOFTPLUS(x) log1pl(expl(x))
#endif

static long double logaddexp(long double a, long double b) {
    if (a == b) return a + M_LN2l;
    if (isnan(a) || isnan(b)) return NAN;
    return (long double)(fmaxl(a, b) + SOFTPLUS((quad)fminl(a, b) - fmaxl(a, b)));
}

/* On x86, glibc's powl takes -2 ** 63 for an odd number. */
static long double power(long double a, long double b) {
    if (b == 0.5) return sqrtl(a); /* which differs for -0.0 and -inf */
    return powl(fmodl(b, 2) == 0 ? fabsl(a) : a, b);
}

/* In the tail, the rounding of the argument would cost hundreds of its own ULPs, so the slope corrects it. */
static long double ndtr(long double x) {
    static const long double root_head = 0xb504f333f9de6484p-64L, root_tail = 0x597d89b3754abe9fp-128L;
    long double t = -x * root_head, lost = fmal(-x, root_head, -t) - x * root_tail;
    return (erfcl(t) - (isfinite(t) ? lost * M_2_SQRTPIl * expl(-t * t) : 0)) / 2;
}

static long double (*const unary_maths[KN_OP_COUNT])(long double) = {
    [KN_OP_EXP] = expl,        [KN_OP_EXP2] = exp2l,     [KN_OP_EXPM1] = expm1l,   [KN_OP_LOG] = logl,
    [KN_OP_LOG2] = log2l,      [KN_OP_LOG10] = log10l,   [KN_OP_LOG1P] = log1pl,   [KN_OP_SIN] = sinl,
    [KN_OP_COS] = cosl,        [KN_OP_TAN] = tanl,       [KN_OP_ARCSIN] = asinl,   [KN_OP_ARCCOS] = acosl,
    [KN_OP_ARCTAN] = atanl,    [KN_OP_SINH] = sinhl,     [KN_OP_COSH] = coshl,     [KN_OP_TANH] = tanhl,
    [KN_OP_ARCSINH] = asinhl,  [KN_OP_ARCCOSH] = acoshl, [KN_OP_ARCTANH] = atanhl, [KN_OP_ERF] = erfl,
    [KN_OP_SIGMOID] = sigmoid, [KN_OP_ERFC] = erfcl,     [KN_OP_NDTR] = ndtr,      [KN_OP_CBRT] = cbrtl};

static long double (*const binary_maths[KN_OP_COUNT])(long double, long double) = {
    [KN_OP_POWER] = power, [KN_OP_LOGADDEXP] = logaddexp, [KN_OP_HYPOT] = hypotl, [KN_OP_ARCTAN2] = atan2l};

bool is_maths(kn_op op) {
    return unary_maths[op] || binary_maths[op];
}

long double maths_reference(kn_op op, long double a, long double b) {
    return unary_maths[op] ? unary_maths[op](a) : binary_maths[op](a, b);
}

/* float64 has over twice float32's precision, so rounding its + - * / and sqrt again does no harm. */
static double rounded(kerna_dtype dtype, double value) {
    return dtype == KERNA_FLOAT32 ? (float)value : value;
}

/* Python's divmod, as NumPy extends it to a zero divisor. */
static double real_divmod(kerna_dtype dtype, double a, double b, bool wants_quotient) {
    double rest = fmod(a, b);
    if (b == 0) return wants_quotient ? a / b : rest;
    double quotient = rounded(dtype, rounded(dtype, a - rest) / b);
    if (rest != 0 && (rest < 0) != (b < 0)) {
        rest += b;
        quotient = rounded(dtype, quotient - 1);
    }
    if (!wants_quotient) return rest == 0 ? copysign(0, b) : rest;
    if (quotient == 0) return copysign(0, a / b);
    return floor(quotient) + (quotient - floor(quotient) > 0.5);
}

static double significand_of(double x) {
    int unused;
    return x == 0 || isinf(x) ? copysign(1, x) : 2 * frexp(x, &unused);
}

static bool is_product_in_range(kerna_dtype dtype, double a, double b) {
    double size = fabs(rounded(dtype, a * b));
    return size > (dtype == KERNA_FLOAT32 ? FLT_MIN : DBL_MIN) && size < INFINITY;
}

static double real_reference(kn_op op, kerna_dtype dtype, double a, double b) {
    switch (op) {
    case KN_OP_ADD: return a + b;
    case KN_OP_SUBTRACT: return a - b;
    case KN_OP_MULTIPLY: return a * b;
    case KN_OP_DIVIDE: return a / b;
    case KN_OP_FLOOR_DIVIDE:
    case KN_OP_REMAINDER: return real_divmod(dtype, a, b, op == KN_OP_FLOOR_DIVIDE);
    case KN_OP_FMOD: return fmod(a, b);
    case KN_OP_NEGATIVE: return -a;
    case KN_OP_ABS: return fabs(a);
    case KN_OP_MINIMUM: return isnan(a) || a < b ? a : b;
    case KN_OP_MAXIMUM: return isnan(a) || a > b ? a : b;
    case KN_OP_SQRT: return sqrt(a);
    case KN_OP_FLOOR: return floor(a);
    case KN_OP_CEIL: return ceil(a);
    case KN_OP_TRUNC: return trunc(a);
    case KN_OP_RINT: return rint(a);
    case KN_OP_COPYSIGN: return copysign(a, b);
    case KN_OP_SIGNIFICAND: return significand_of(a);
    case KN_OP_SCALED_PRODUCT:
        return is_product_in_range(dtype, a, b) ? a * b : significand_of(a) * significand_of(b);
    case KN_OP_PRODUCT_EXPONENT: return is_product_in_range(dtype, a, b) ? 0 : logb(a) + logb(b);
    case KN_OP_SCALE: return scalb(a, floor(b));
    default: ck_abort_msg("%s has no reference for floats", kn_ops[op].name); return 0;
    }
}

static uint64_t integer_power(uint64_t base, uint64_t exponent) {
    uint64_t result = 1;
    for (int bit = 63; bit >= 0; bit--) result *= exponent >> bit & 1 ? result * base : result;
    return result;
}

static __int128 floor_divide(__int128 a, __int128 b) {
    return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

static uint64_t wrapped_index(int bits, __int128 index, __int128 bound) {
    return (uint64_t)(index < 0 ? index + bound : index) << (64 - bits) >> (64 - bits);
}

static bool is_below(int bits, uint64_t index, __int128 bound) {
    return index < (uint64_t)bound << (64 - bits) >> (64 - bits);
}

bool is_index_in_range(kerna_dtype dtype, uint64_t index, uint64_t bound) {
    int bits = 8 * kn_size(dtype);
    return is_below(bits, wrapped_index(bits, (__int128)decode(dtype, index), bound), bound);
}

static int64_t part_of(__int128 value, int index, int part_bits, bool is_signed) {
    int64_t range = INT64_C(1) << part_bits, part = (int64_t)(value >> (index * part_bits) & (range - 1));
    return is_signed && part >= range / 2 ? part - range : part;
}

static __int128 sum_of_part_products(int count, int bits, __int128 a, __int128 b) {
    __int128 sum = 0;
    for (int i = 0; i < count; i++)
        sum += (__int128)part_of(a, i, bits / count, count == 2) * part_of(b, i, bits / count, true);
    return sum;
}

static __int128 integer_reference(kn_op op, int bits, __int128 a, __int128 b) {
    bool shifts_all = b < 0 || b >= bits;
    switch (op) {
    case KN_OP_BYTESWAP: return __builtin_bswap64(a) >> (64 - bits);
    case KN_OP_ADD: return a + b;
    case KN_OP_SUBTRACT: return a - b;
    case KN_OP_MULTIPLY: return (uint64_t)a * (uint64_t)b;
    case KN_OP_FLOOR_DIVIDE: return b ? floor_divide(a, b) : 0;
    case KN_OP_REMAINDER: return b ? a - floor_divide(a, b) * b : 0;
    case KN_OP_FMOD: return b ? a % b : 0;
    case KN_OP_POWER: return b < 0 ? 1 : integer_power(a, b);
    case KN_OP_NEGATIVE: return -a;
    case KN_OP_ABS: return a < 0 ? -a : a;
    case KN_OP_MINIMUM: return KN_MIN(a, b);
    case KN_OP_MAXIMUM: return KN_MAX(a, b);
    case KN_OP_JOIN_HALVES: return (uint64_t)part_of(a, 0, bits / 2, false) | (uint64_t)b << bits / 2;
    case KN_OP_PAIR_PRODUCT: return sum_of_part_products(2, bits, a, b);
    case KN_OP_QUAD_PRODUCT: return sum_of_part_products(4, bits, a, b);
    case KN_OP_FAULT: return a;
    case KN_OP_BOUND: return (uint64_t)a < (uint64_t)b ? a : b;
    case KN_OP_INDEX: return is_below(bits, wrapped_index(bits, a, b), b) ? wrapped_index(bits, a, b) : 0;
    case KN_OP_KEY: return is_below(bits, a, b) && !(b >> (bits - 1) & 1) ? a : 0;
    case KN_OP_AND: return a & b;
    case KN_OP_OR: return a | b;
    case KN_OP_XOR: return a ^ b;
    case KN_OP_INVERT: return ~a;
    case KN_OP_LEFT_SHIFT: return shifts_all ? 0 : (uint64_t)a << b;
    case KN_OP_RIGHT_SHIFT: return a >> (shifts_all ? bits : b);
    default: ck_abort_msg("%s has no reference for integers", kn_ops[op].name); return 0;
    }
}

uint64_t exact_reference(kn_op op, kerna_dtype from, kerna_dtype to, const uint64_t operands[3]) {
    long double a = decode(from, operands[0]), b = decode(from, operands[1]);
    uint64_t kept = to == KERNA_BOOL ? 1 : all_ones(to);
    switch (op) {
    case KN_OP_CAST:
        if (kn_is_float(from) || kn_is_float(to) || to == KERNA_BOOL) return encode(to, a);
        return (uint64_t)(__int128)a & kept;
    case KN_OP_BITCAST: return operands[0];
    case KN_OP_WHERE: return encode(to, decode(from, operands[operands[0] ? 1 : 2]));
    case KN_OP_EQUAL: return a == b;
    case KN_OP_NOT_EQUAL: return a != b;
    case KN_OP_LESS: return a < b;
    case KN_OP_LESS_EQUAL: return a <= b;
    default:
        if (kn_is_float(from)) return encode(to, real_reference(op, from, (double)a, (double)b));
        return (uint64_t)integer_reference(op, 8 * kn_size(from), (__int128)a, (__int128)b) & kept;
    }
}

uint64_t edge_value(kerna_dtype dtype, uint64_t index) {
    static const double reals[] = {0,     0.1,   0.5,    1,      1.5,    2,      2.5,     3,   128,
                                   255.5, 65520, 0x1p31, 0x1p32, 0x1p63, 0x1p64, 0x1p-25, NAN, INFINITY};
    static const uint64_t integers[] = {0,  1,  2,  3,  5,   7,   8,     15,    16,        31,
                                        32, 63, 64, 65, 100, 257, 65519, 65520, 0x1010001, 0x20000020000001};
    bool is_negated = index % 2;
    size_t at = index % EDGE_VALUES / 2;
    if (!kn_is_float(dtype)) {
        uint64_t size = at < KN_COUNT(integers) ? integers[at] : sign_bit(dtype) - (at - KN_COUNT(integers));
        return (is_negated ? -size : size) & all_ones(dtype);
    }
    uint64_t normal = (uint64_t)1 << fraction_bits[dtype], one = encode(dtype, 1);
    const uint64_t ends[] = {1, normal - 1, normal, one - 1, one + 1, infinity_bits(dtype) - 1};
    uint64_t size = at < KN_COUNT(reals) ? encode(dtype, reals[at]) : ends[at - KN_COUNT(reals)];
    return is_negated ? size | sign_bit(dtype) : size;
}

uint64_t random_value(kerna_dtype dtype, uint64_t *state) {
    uint64_t bits = test_random(state);
    int style = (int)test_random_between(state, 0, 3);
    int dropped = (int)test_random_between(state, 0, 8 * kn_size(dtype) - 1);
    if (style == 0) return bits & all_ones(dtype);
    if (!kn_is_float(dtype)) {
        uint64_t short_one = (uint64_t)(extend(dtype, bits & all_ones(dtype)) >> dropped);
        if (style == 1) return short_one & all_ones(dtype);
        return ((short_one << dropped) + test_random_between(state, -1, 1)) & all_ones(dtype);
    }
    int exponent =
        (int)(style == 1 ? test_random_between(state, -3, 6) : test_random_between(state, -27, 66));
    if (test_random(state) % 8 == 0) exponent -= 140;
    bits = encode(dtype, ldexpl((int64_t)bits, exponent - 63));
    if (style < 3) return bits;
    dropped = dropped * fraction_bits[dtype] / (8 * kn_size(dtype));
    return ((bits >> dropped << dropped) + test_random_between(state, -1, 1)) & all_ones(dtype);
}
