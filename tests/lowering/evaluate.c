#include "evaluate.h"

#include "rewrite/fold.h"

#include <math.h>

typedef struct evaluation {
    const kn_lowering *request;
    const uint64_t *slots;
    kn_number **elements;
} evaluation;

static void unravel(const kn_tensor *tensor, int64_t at, int64_t *index) {
    for (int axis = tensor->rank - 1; axis >= 0; at /= tensor->shape[axis--])
        index[axis] = at % tensor->shape[axis];
}

/* Wraps or rounds. */
static kn_number fit(kn_number number, kerna_dtype dtype) {
    if (kn_is_half(dtype)) kn_number_cast(number, KN_WEAK_FLOAT, dtype, &number);
    if (kn_is_float(dtype)) return dtype == KERNA_FLOAT32 ? kn_real((float)number.real) : number;
    if (dtype == KERNA_BOOL) return (kn_number){number.integer != 0};
    kn_integer modulus = (kn_integer)1 << (8 * kn_size(dtype)), low = number.integer & (modulus - 1);
    return (kn_number){low > kn_highest(dtype) ? low - modulus : low};
}

static double from_float16(uint64_t bits) {
    int exponent = (int)(bits >> 10 & 31), fraction = (int)(bits & 1023);
    double size = exponent ? ldexp(1024 + fraction, exponent - 25) : ldexp(fraction, -24);
    if (exponent == 31) size = fraction ? NAN : INFINITY;
    return bits >> 15 & 1 ? -size : size;
}

static kn_number decode(uint64_t bits, kerna_dtype dtype) {
    if (dtype == KERNA_FLOAT16) return kn_real(from_float16(bits));
    if (dtype == KERNA_FLOAT64) return (kn_number){bits};
    if (!kn_is_float(dtype)) return fit((kn_number){bits}, dtype);
    if (dtype == KERNA_BFLOAT16) bits <<= 16;
    float single;
    memcpy(&single, &bits, sizeof single);
    return kn_real(single);
}

static kn_number cast(kn_number number, kerna_dtype from, kerna_dtype to) {
    if (kn_is_float(from) && kn_type_is_integer(to)) {
        kn_integer whole = isnan(number.real) ? 0 : (kn_integer)fmax(fmin(number.real, 0x1p65), -0x1p65);
        return (kn_number){KN_MAX(KN_MIN(whole, kn_highest(to)), kn_lowest(to))};
    }
    if (!kn_is_float(from) && to == KERNA_FLOAT32) return kn_real((float)number.integer);
    kn_number_cast(number, kn_weak_type(from), kn_weak_type(to), &number);
    return fit(number, to);
}

static kn_number wrapping_power(kn_integer base, kn_integer exponent) {
    if (exponent < 0) kn_raise(KERNA_ERROR_VALUE, "a negative integer power");
    uint64_t result = 1;
    for (uint64_t factor = (uint64_t)base; exponent; exponent /= 2, factor *= factor)
        if (exponent % 2) result *= factor;
    return (kn_number){result};
}

static kn_number apply(const kn_tensor *map, const kn_number *x) {
    kerna_dtype dtype = map->args[map->arg_count - 1]->dtype;
    uint64_t bits = 0;
    kn_number result;
    if (map->op == KN_OP_CAST) return cast(x[0], dtype, map->dtype);
    if (kn_checks_index(map->op)) {
        if (x[0].integer < (map->op == KN_OP_KEY ? 0 : -x[1].integer) || x[0].integer >= x[1].integer)
            kn_raise(KERNA_ERROR_INDEX, "a bad index");
        return (kn_number){x[0].integer < 0 ? x[0].integer + x[1].integer : x[0].integer};
    }
    if (map->op == KN_OP_BITCAST || map->op == KN_OP_BYTESWAP) {
        kn_number_encode(x[0], dtype, &bits);
        return decode(map->op == KN_OP_BITCAST ? bits : __builtin_bswap64(bits) >> (64 - 8 * kn_size(dtype)),
                      map->dtype);
    }
    if (map->op == KN_OP_POWER && !kn_is_float(dtype))
        result = wrapping_power(x[0].integer, x[1].integer);
    else
        kn_number_apply(KN_X86_64_V2, map->op, dtype, x, &result);
    return fit(result, map->dtype);
}

static kn_number map_element(const evaluation *run, const kn_tensor *map, int64_t at) {
    kn_number operands[3] = {0};
    for (int i = 0; i < map->arg_count; i++)
        operands[i] = run->elements[map->args[i]->id][map->args[i]->rank ? at : 0];
    return apply(map, operands);
}

static kn_number input_element(const evaluation *run, const kn_tensor *tensor, const int64_t *index) {
    const kerna_array *input = &run->request->inputs[tensor->index];
    const char *address = input->data;
    for (int axis = 0; axis < tensor->rank; axis++) address += index[axis] * input->strides[axis];
    uint64_t bits = 0;
    memcpy(&bits, address, kn_size(tensor->dtype));
    return decode(bits, tensor->dtype);
}

/* Folds a place into an axis, one edge at a time. */
static int64_t within_edges(int64_t place, int64_t extent, kn_edge edge) {
    int64_t last = extent - 1, overlap = edge == KN_EDGE_SYMMETRIC ? 1 : 0;
    while (place < 0 || place > last) {
        if (edge == KN_EDGE_CLAMP || last == 0)
            place = place < 0 ? 0 : last;
        else if (edge == KN_EDGE_WRAP)
            place += place < 0 ? extent : -extent;
        else
            place = place < 0 ? -place - overlap : 2 * last - place + overlap;
    }
    return place;
}

static kn_number padded_element(const evaluation *run, const kn_tensor *pad, const int64_t *index) {
    const kn_tensor *source = pad->args[0];
    int64_t at = 0;
    for (int axis = 0; axis < pad->rank; axis++) {
        kn_subscript subscript = pad->map->subscripts[axis];
        int64_t place = subscript.start + index[axis], extent = source->shape[axis];
        if (subscript.edge == KN_EDGE_FILL && (place < 0 || place >= extent)) return (kn_number){0};
        at = at * extent + within_edges(place, extent, subscript.edge);
    }
    return run->elements[source->id][at];
}

/* The place in C order of the element of `target` that a map gives for one point of `reader`, which is at
 * `index`, and is the reader's element number `at`. */
static int64_t mapped_place(const evaluation *run, const kn_tensor *reader, const kn_index_map *map,
                            const kn_tensor *target, const int64_t *index, int64_t at) {
    int64_t place = 0;
    for (int axis = 0; axis < target->rank; axis++) {
        int64_t value = map->subscripts[axis].start;
        KN_EACH_SUMMAND(summand, map->subscripts[axis]) {
            int number = summand->coordinate.number;
            if (summand->coordinate.kind == KN_COORDINATE_AXIS)
                value += summand->step * index[number];
            else
                value += summand->step * (int64_t)run->elements[reader->args[1 + number]->id][at].integer;
        }
        if (value < 0 || value >= target->shape[axis])
            kn_raise(KERNA_ERROR_COMPILE, "the map of t%u leads outside", reader->id);
        place = place * target->shape[axis] + value;
    }
    return place;
}

static void join(const evaluation *run, const kn_tensor *tensor, kn_number *results) {
    for (int i = 0; i < tensor->arg_count; i++) {
        const kn_tensor *part = tensor->args[i];
        for (int64_t at = 0; at < kn_element_count(part); at++) {
            int64_t index[KN_MAX_RANK] = {0};
            unravel(part, at, index);
            results[mapped_place(run, part, &tensor->part_maps[i], tensor, index, at)] =
                run->elements[part->id][at];
        }
    }
}

static kn_number element(const evaluation *run, const kn_tensor *tensor, int64_t at) {
    int64_t index[KN_MAX_RANK] = {0};
    unravel(tensor, at, index);
    switch (tensor->kind) {
    case KN_TENSOR_INPUT: return input_element(run, tensor, index);
    case KN_TENSOR_SCALAR: return decode(run->slots[tensor->index], tensor->dtype);
    case KN_TENSOR_CONSTANT: return decode(tensor->bits, tensor->dtype);
    case KN_TENSOR_RANGE: return (kn_number){at};
    case KN_TENSOR_READ:
        return run->elements[tensor->args[0]->id]
                            [mapped_place(run, tensor, tensor->map, tensor->args[0], index, at)];
    case KN_TENSOR_PAD: return padded_element(run, tensor, index);
    case KN_TENSOR_RESHAPE: return run->elements[tensor->args[0]->id][at];
    default: return map_element(run, tensor, at);
    }
}

static void reduce(const evaluation *run, const kn_tensor *tensor, kn_number *results) {
    static const kn_op combiners[] = {KN_OP_ADD, KN_OP_MULTIPLY, KN_OP_MINIMUM, KN_OP_MAXIMUM,
                                      KN_OP_OR,  KN_OP_AND,      KN_OP_MINIMUM, KN_OP_MAXIMUM};
    const kn_tensor *source = tensor->args[0];
    bool real = kn_is_float(source->dtype), finds = tensor->reduction >= KN_REDUCE_ARGMIN;
    kn_number *partials = KN_NEW(run->request->arena, kn_number, kn_element_count(tensor));
    for (int64_t at = 0; at < kn_element_count(source); at++) {
        int64_t index[KN_MAX_RANK] = {0}, kept = 0, position = 0;
        unravel(source, at, index);
        for (int axis = 0; axis < source->rank; axis++) {
            if (tensor->reduced & kn_axis_bit(axis))
                position = position * source->shape[axis] + index[axis];
            else
                kept = kept * source->shape[axis] + index[axis];
        }
        kn_number old = partials[kept], next = run->elements[source->id][at];
        if (position > 0)
            kn_number_apply(KN_X86_64_V2, combiners[tensor->reduction], real ? KN_WEAK_FLOAT : KN_WEAK_INT,
                            (kn_number[]){old, next}, &next);
        partials[kept] = next;
        bool changed = real ? !isnan(old.real) && old.real != next.real : old.integer != next.integer;
        if (!finds || changed) results[kept] = finds ? (kn_number){position} : fit(next, tensor->dtype);
    }
}

static void scan(const evaluation *run, const kn_tensor *tensor, kn_number *results) {
    int axis = __builtin_ctzll(tensor->reduced);
    int64_t stride = kn_count_along(tensor, ~(kn_axis_bit(axis + 1) - 1));
    for (int64_t at = 0; at < kn_element_count(tensor); at++) {
        kn_number next = run->elements[tensor->args[0]->id][at];
        if (at / stride % tensor->shape[axis] > 0)
            kn_number_apply(KN_X86_64_V2, kn_combining_ops[tensor->reduction], kn_weak_type(tensor->dtype),
                            (kn_number[]){results[at - stride], next}, &next);
        results[at] = fit(next, tensor->dtype);
    }
}

kn_number **test_evaluate(const kn_lowering *request, const kn_lowered *lowered, const uint64_t *slots) {
    evaluation run = {request, slots, KN_NEW(request->arena, kn_number *, lowered->tensor_count)};
    for (size_t id = 0; id < lowered->tensor_count; id++) {
        const kn_tensor *tensor = lowered->tensors[id];
        int64_t count = kn_element_count(tensor);
        kn_number *results = run.elements[id] = KN_NEW(request->arena, kn_number, count);
        if (tensor->kind == KN_TENSOR_REDUCE) {
            reduce(&run, tensor, results);
        } else if (tensor->kind == KN_TENSOR_SCAN) {
            scan(&run, tensor, results);
        } else if (tensor->kind == KN_TENSOR_JOIN) {
            join(&run, tensor, results);
        } else {
            for (int64_t at = 0; at < count; at++) results[at] = element(&run, tensor, at);
        }
    }
    return run.elements;
}
