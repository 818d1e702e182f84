#include "tests/api/naive.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_ELEMENTS = 5000000, SUM_EPSILONS = 32, MATHS_ULPS = 4 };

static const tensor unsuitable = {0};

void advance(cursor *at) {
    for (int axis = at->shape->rank - 1; axis >= 0; axis--) {
        at->offset += at->strides[axis];
        if (++at->index[axis] < at->shape->extents[axis]) return;
        at->offset -= at->strides[axis] * at->index[axis];
        at->index[axis] = 0;
    }
}

int64_t element_count(const shape *extents) {
    int64_t count = 1;
    for (int axis = 0; axis < extents->rank; axis++) count *= extents->extents[axis];
    return count;
}

const dtype_facts *facts_of(kerna_dtype dtype) {
    static const dtype_facts facts[] = {
        [KERNA_BOOL] = {"bool", 1},
        [KERNA_INT8] = {"int8", 1, true},
        [KERNA_INT16] = {"int16", 2, true},
        [KERNA_INT32] = {"int32", 4, true},
        [KERNA_INT64] = {"int64", 8, true},
        [KERNA_UINT8] = {"uint8", 1},
        [KERNA_UINT16] = {"uint16", 2},
        [KERNA_UINT32] = {"uint32", 4},
        [KERNA_UINT64] = {"uint64", 8},
        [KERNA_FLOAT16] = {"float16", 2, true, 11},
        [KERNA_BFLOAT16] = {"bfloat16", 2, true, 8},
        [KERNA_FLOAT32] = {"float32", 4, true, 24},
        [KERNA_FLOAT64] = {"float64", 8, true, 53},
    };
    return &facts[dtype];
}

static bool is_float(kerna_dtype dtype) {
    return facts_of(dtype)->digits > 0;
}

tensor new_tensor(kerna_dtype dtype, const shape *extents) {
    number *numbers = calloc((size_t)element_count(extents) + 1, sizeof *numbers);
    if (!numbers) abort();
    return (tensor){dtype, *extents, numbers};
}

/* Numbers. NaN stands for one that cannot be checked. */

static double epsilon(kerna_dtype dtype) {
    return 2 / (double)(INT64_C(1) << facts_of(dtype)->digits);
}

/* How many values an integer dtype has. */
static double span_of(const dtype_facts *facts) {
    return facts->bytes == 8 ? 0x1p64 : (double)(INT64_C(1) << 8 * facts->bytes);
}

static double wrapped(double value, const dtype_facts *facts) {
    double span = span_of(facts);
    double result = value - span * floor(value / span + (facts->is_signed ? 0.5 : 0));
    return fabs(value) < 0x1p52 && fabs(result) < 0x1p52 ? result : NAN;
}

/* Stays clear of overflow and of subnormals. */
static double rounded(double value, kerna_dtype dtype) {
    double range = dtype == KERNA_FLOAT16 ? 0x1p14 : 0x1p100;
    if (value != 0 && !(fabs(value) < range && fabs(value) > 1 / range)) return NAN;
    if (dtype == KERNA_FLOAT64) return value;
    if (dtype == KERNA_FLOAT32) return (float)value;
    int exponent = 0;
    int digits = facts_of(dtype)->digits;
    double whole = nearbyint(ldexp(frexp(value, &exponent), digits));
    return ldexp(whole, exponent - digits);
}

/* Rounding may take two close values apart, by an ulp at most. */
static number stored(double value, double error, kerna_dtype dtype) {
    if (is_float(dtype))
        return (number){rounded(value, dtype),
                        error == 0 ? 0 : error + epsilon(dtype) * (fabs(value) + error)};
    if (error != 0) return (number){NAN};
    return (number){dtype == KERNA_BOOL ? value != 0 : wrapped(value, facts_of(dtype))};
}

static tensor checked(tensor result) {
    for (int64_t i = element_count(&result.shape) - 1; i >= 0; i--) {
        if (isfinite(result.numbers[i].value + result.numbers[i].error)) continue;
        free(result.numbers);
        return unsuitable;
    }
    return result;
}

/* Elementwise operations */

static number apply(operation op, number a, number b, kerna_dtype dtype) {
    double x = a.value;
    double y = b.value;
    switch (op) {
    case NEGATIVE: return stored(-x, a.error, dtype);
    case ABS: return stored(fabs(x), a.error, dtype);
    case EXP: return stored(exp(x), exp(x) * (expm1(a.error) + MATHS_ULPS * epsilon(dtype)), dtype);
    case ADD: return stored(x + y, a.error + b.error, dtype);
    case SUBTRACT: return stored(x - y, a.error + b.error, dtype);
    case MULTIPLY: return stored(x * y, fabs(x) * b.error + (fabs(y) + b.error) * a.error, dtype);
    case DIVIDE: return stored(x / y, (a.error + fabs(x / y) * b.error) / fmax(fabs(y) - b.error, 0), dtype);
    case MAXIMUM: return stored(fmax(x, y), fmax(a.error, b.error), dtype);
    default: return stored(x < y, a.error + b.error, KERNA_BOOL);
    }
}

/* The strides that walk a dense `from` as if it had the shape `to`. */
static void broadcast_strides(const shape *from, const shape *to, int64_t *strides) {
    int64_t stride = 1;
    for (int axis = to->rank - 1, own = from->rank - 1; axis >= 0; axis--, own--) {
        int64_t extent = own >= 0 ? from->extents[own] : 1;
        strides[axis] = extent == 1 ? 0 : stride;
        stride *= extent;
    }
}

static bool broadcast(const shape *a, const shape *b, shape *result) {
    if (a->rank < b->rank) return broadcast(b, a, result);
    *result = *a;
    for (int axis = 0; axis < b->rank; axis++) {
        int64_t *extent = &result->extents[axis + a->rank - b->rank];
        if (*extent == 1) *extent = b->extents[axis];
        if (*extent != b->extents[axis] && b->extents[axis] != 1) return false;
    }
    return element_count(result) <= MOST_ELEMENTS;
}

tensor naive_map(operation op, const tensor *a, const tensor *b) {
    shape extents;
    if (a->dtype == KERNA_BOOL && op != MAXIMUM && op != LESS) return unsuitable;
    if (!is_float(a->dtype) && (op == EXP || op == DIVIDE)) return unsuitable;
    if (!broadcast(&a->shape, &b->shape, &extents)) return unsuitable;
    int64_t strides[2][KERNA_MAX_RANK];
    broadcast_strides(&a->shape, &extents, strides[0]);
    broadcast_strides(&b->shape, &extents, strides[1]);
    cursor in_a = {&extents, strides[0]};
    cursor in_b = {&extents, strides[1]};
    tensor result = new_tensor(op == LESS ? KERNA_BOOL : a->dtype, &extents);
    for (int64_t i = 0, count = element_count(&extents); i < count; i++, advance(&in_a), advance(&in_b))
        result.numbers[i] = apply(op, a->numbers[in_a.offset], b->numbers[in_b.offset], a->dtype);
    return checked(result);
}

static double saturated(double value, const dtype_facts *facts) {
    double span = span_of(facts);
    double least = facts->is_signed ? -span / 2 : 0;
    return fmin(fmax(trunc(value), least), least + span - 1);
}

tensor naive_cast(const tensor *a, kerna_dtype dtype) {
    bool saturates = is_float(a->dtype) && !is_float(dtype) && dtype != KERNA_BOOL;
    tensor result = new_tensor(dtype, &a->shape);
    for (int64_t i = 0, count = element_count(&a->shape); i < count; i++) {
        number x = a->numbers[i];
        result.numbers[i] = stored(saturates ? saturated(x.value, facts_of(dtype)) : x.value, x.error, dtype);
    }
    return checked(result);
}

/* Reductions */

typedef struct {
    long double sum;
    double magnitude, total_error, largest_error, best;
    int64_t count, best_position;
    bool has_fine_term; /* one that is no multiple of 1/16 */
} summary;

static void add_term(summary *seen, number x, bool seeks_least) {
    if (seen->count == 0 || (seeks_least ? x.value < seen->best : x.value > seen->best)) {
        seen->best = x.value;
        seen->best_position = seen->count;
    }
    seen->count++;
    seen->sum += x.value;
    seen->magnitude += fabs(x.value);
    seen->total_error += x.error;
    seen->largest_error = fmax(seen->largest_error, x.error);
    seen->has_fine_term |= x.value * 16 != floor(x.value * 16);
}

/* Multiples of 1/16 add up exactly, in any order, while the accumulator has digits to spare. */
static double sum_error(const summary *seen, kerna_dtype dtype) {
    if (!is_float(dtype)) return 0;
    double accuracy = epsilon(dtype == KERNA_FLOAT64 ? KERNA_FLOAT64 : KERNA_FLOAT32);
    bool is_exact = seen->total_error == 0 && !seen->has_fine_term && seen->magnitude * 16 * accuracy <= 2;
    return is_exact ? 0 : seen->total_error + SUM_EPSILONS * accuracy * (seen->magnitude + seen->total_error);
}

static number conclude(reduction kind, const summary *seen, kerna_dtype dtype) {
    double sum = (double)seen->sum;
    double count = (double)seen->count;
    switch (kind) {
    case SUM: return stored(sum, sum_error(seen, dtype), dtype);
    case MEAN:
        return stored(sum / count, (sum_error(seen, dtype) + epsilon(dtype) * fabs(sum)) / count, dtype);
    case ANY: return stored(seen->magnitude, seen->largest_error, dtype);
    case MIN:
    case MAX: return stored(seen->best, seen->largest_error, dtype);
    default: return stored((double)seen->best_position, seen->largest_error, dtype);
    }
}

static kerna_dtype reduced_dtype(reduction kind, kerna_dtype dtype) {
    if (kind == ANY) return KERNA_BOOL;
    if (kind == ARGMIN || kind == ARGMAX) return KERNA_INT64;
    if (kind == MIN || kind == MAX || is_float(dtype)) return dtype;
    if (kind == MEAN) return KERNA_FLOAT64;
    return facts_of(dtype)->is_signed || dtype == KERNA_BOOL ? KERNA_INT64 : KERNA_UINT64;
}

tensor naive_reduce(reduction kind, const tensor *a, uint32_t axes, bool keepdims) {
    shape kept = a->shape;
    shape dropped = {0};
    for (int axis = 0; axis < kept.rank; axis++) {
        bool is_reduced = axes >> axis & 1;
        if (is_reduced && kept.extents[axis] == 0 && kind != SUM && kind != ANY) return unsuitable;
        if (is_reduced)
            kept.extents[axis] = 1;
        else
            dropped.extents[dropped.rank++] = kept.extents[axis];
    }
    int64_t count = element_count(&kept);
    summary *summaries = calloc((size_t)count + 1, sizeof *summaries);
    if (!summaries) abort();
    int64_t strides[KERNA_MAX_RANK];
    broadcast_strides(&kept, &a->shape, strides);
    cursor at = {&a->shape, strides};
    for (int64_t i = 0, terms = element_count(&a->shape); i < terms; i++, advance(&at))
        add_term(&summaries[at.offset], a->numbers[i], kind == MIN || kind == ARGMIN);
    tensor result = new_tensor(reduced_dtype(kind, a->dtype), keepdims ? &kept : &dropped);
    for (int64_t i = 0; i < count; i++) result.numbers[i] = conclude(kind, &summaries[i], result.dtype);
    free(summaries);
    return checked(result);
}

/* Views, as copies */

static tensor copy_along(const tensor *a, cursor at) {
    tensor result = new_tensor(a->dtype, at.shape);
    for (int64_t i = 0, count = element_count(at.shape); i < count; i++, advance(&at))
        result.numbers[i] = a->numbers[at.offset];
    return result;
}

tensor naive_transpose(const tensor *a, const int *order) {
    int64_t own[KERNA_MAX_RANK] = {0};
    int64_t strides[KERNA_MAX_RANK] = {0};
    shape extents = a->shape;
    broadcast_strides(&a->shape, &a->shape, own);
    for (int axis = 0; axis < extents.rank; axis++) {
        extents.extents[axis] = a->shape.extents[order[axis]];
        strides[axis] = own[order[axis]];
    }
    return copy_along(a, (cursor){&extents, strides});
}

tensor naive_step(const tensor *a, int axis, int step) {
    int64_t strides[KERNA_MAX_RANK] = {0};
    shape extents = a->shape;
    broadcast_strides(&a->shape, &a->shape, strides);
    int64_t start = step < 0 ? (extents.extents[axis] - 1) * strides[axis] : 0;
    extents.extents[axis] = (extents.extents[axis] + abs(step) - 1) / abs(step);
    strides[axis] *= step;
    return copy_along(a, (cursor){&extents, strides, start});
}

tensor naive_expand(const tensor *a, int axis) {
    if (a->shape.rank == KERNA_MAX_RANK) return unsuitable;
    tensor result = naive_cast(a, a->dtype);
    for (int i = result.shape.rank++; i > axis; i--) result.shape.extents[i] = result.shape.extents[i - 1];
    result.shape.extents[axis] = 1;
    return result;
}
