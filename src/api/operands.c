#include "api/operands.h"

#include "runtime/overlap.h"
#include "syntax/graph.h"

#include <stdlib.h>

/* An output that Kerna is to lay out reads as zeroed. */
static const kerna_array *operand(const kn_operands *operands, size_t index) {
    static const kerna_array absent;
    if (index < operands->input_count) return &operands->inputs[index];
    const kerna_array *output = operands->outputs ? &operands->outputs[index - operands->input_count] : NULL;
    return output && output->dtype != KERNA_DTYPE_NONE ? output : &absent;
}

const char *kn_operand_role(const kn_operands *operands, size_t index) {
    return index < operands->input_count ? "input" : "output";
}

const char *kn_operand_name(const kn_operands *operands, size_t index) {
    return index < operands->input_count
               ? kn_graph_input_name(operands->graph, index)
               : kn_graph_output_name(operands->graph, index - operands->input_count);
}

static kerna_status refuse(const kn_operands *operands, size_t index, kerna_status status,
                           const char *fault) {
    return kn_fail(status, "%s '%s' %s", kn_operand_role(operands, index), kn_operand_name(operands, index),
                   fault);
}

static const char *fault_in_pattern(const kerna_array *array) {
    const kerna_pattern *pattern = array->pattern;
    if (array->rank != 2 || array->strides) return "is sparse, so it must have rank 2 and no strides";
    if (array->shape[0] < 0 || array->shape[1] < 0 || pattern->count < 0)
        return "has a negative extent or count";
    if (KN_MAX(array->shape[0], array->shape[1]) > INT64_MAX / 16 || pattern->count > INT64_MAX / 16)
        return "has a size that overflows 64 bits";
    if (pattern->format != KERNA_CSR && pattern->format != KERNA_CSC) return "has no valid sparse format";
    if (pattern->index_dtype != KERNA_INT32 && pattern->index_dtype != KERNA_INT64)
        return "must have indices of int32 or int64";
    if (array->flags & KERNA_ARRAY_BYTE_SWAPPED) return "is sparse, so it must be in the native byte order";
    return pattern->pointers && pattern->count && !pattern->indices ? "has pointers but no indices" : NULL;
}

static const char sets_reserved[] = "sets `reserved`, which must be NULL";

static kerna_status check_readable(const kn_operands *operands, size_t index, const kerna_array *array) {
    if (array->rank > KERNA_MAX_RANK)
        return refuse(operands, index, KERNA_ERROR_LIMIT, "has a rank above the limit of 32");
    if (array->rank < 0 || (array->rank && !array->shape))
        return refuse(operands, index, KERNA_ERROR_VALUE, "has a negative rank, or no shape");
    if (array->reserved) return refuse(operands, index, KERNA_ERROR_VALUE, sets_reserved);
    if (array->flags & KERNA_ARRAY_WEAK && !array->data)
        return refuse(operands, index, KERNA_ERROR_VALUE, "is a weak scalar with no value");
    const char *fault = array->pattern ? fault_in_pattern(array) : NULL;
    return fault ? refuse(operands, index, KERNA_ERROR_VALUE, fault) : KERNA_OK;
}

/* Of an output that Kerna lays out, only these members are read. */
static kerna_status check_undescribed(const kn_operands *operands, size_t index, const kerna_array *output) {
    if (output->reserved) return refuse(operands, index, KERNA_ERROR_VALUE, sets_reserved);
    if (output->flags & ~(uint32_t)KERNA_ARRAY_OWN_PATTERN)
        return refuse(operands, index, KERNA_ERROR_VALUE,
                      "has no dtype, so it can have no flag but KERNA_ARRAY_OWN_PATTERN");
    return KERNA_OK;
}

static kerna_status check_members(const kn_operands *operands, size_t index) {
    if (index < operands->input_count) return check_readable(operands, index, &operands->inputs[index]);
    if (!operands->outputs) return KERNA_OK;
    const kerna_array *output = &operands->outputs[index - operands->input_count];
    return output->dtype == KERNA_DTYPE_NONE ? check_undescribed(operands, index, output)
                                             : check_readable(operands, index, output);
}

kerna_status kn_operands_key(const kn_operands *operands, kn_hash *key) {
    /* Each operand adds a few words. When those fill the list, their hash takes their place. */
    enum { MOST_FOR_ONE = 2 + 2 * KERNA_MAX_RANK };
    int64_t words[4 * MOST_FOR_ONE];
    size_t count = 0;
    for (size_t i = 0; i < operands->input_count + operands->output_count; i++) {
        const kerna_array *array = operand(operands, i);
        kerna_status status = check_members(operands, i);
        if (status != KERNA_OK) return status;
        if (count > KN_COUNT(words) - MOST_FOR_ONE) {
            *key = kn_hash_bytes(words, count * sizeof *words);
            memcpy(words, key, sizeof *key);
            count = sizeof *key / sizeof *words;
        }
        uint64_t flags =
            i < operands->input_count ? array->flags & ~(uint32_t)KERNA_ARRAY_READ_ONLY : array->flags;
        words[count++] = (int64_t)(flags << 32 | (uint32_t)array->dtype);
        bool has_strides = array->rank && array->strides;
        int64_t sparse_kind = array->pattern ? array->pattern->format << 8 | array->pattern->index_dtype : 0;
        words[count++] = sparse_kind << 16 | has_strides << 8 | array->rank;
        for (int axis = 0; axis < array->rank; axis++) {
            words[count++] = array->shape[axis];
            words[count++] = array->strides ? array->strides[axis] : 0;
        }
    }
    *key = kn_hash_bytes(words, count * sizeof *words);
    return KERNA_OK;
}

static void check_kind(const kn_operands *operands, size_t index, const kerna_array *array) {
    enum {
        KNOWN_FLAGS =
            KERNA_ARRAY_WEAK | KERNA_ARRAY_BYTE_SWAPPED | KERNA_ARRAY_READ_ONLY | KERNA_ARRAY_OWN_PATTERN
    };
    bool is_output = index >= operands->input_count;
    if (!kerna_dtype_size(array->dtype))
        kn_check(refuse(operands, index, KERNA_ERROR_TYPE, "has no valid dtype"));
    if (array->flags & ~(uint32_t)KNOWN_FLAGS)
        kn_check(refuse(operands, index, KERNA_ERROR_VALUE, "has an unknown flag"));
    if (is_output && array->flags & (KERNA_ARRAY_READ_ONLY | KERNA_ARRAY_WEAK))
        kn_check(refuse(operands, index, KERNA_ERROR_VALUE, "is read-only"));
    bool is_number = array->dtype == KERNA_BOOL || kn_size(array->dtype) == sizeof(int64_t);
    if (array->flags & KERNA_ARRAY_WEAK &&
        (array->rank || !is_number || array->flags & KERNA_ARRAY_BYTE_SWAPPED))
        kn_check(refuse(operands, index, KERNA_ERROR_TYPE,
                        "is weak, so it must be one native bool, int64, uint64 or float64"));
}

/* Copies the strides, or makes those of C order. It refuses sizes that leave no room for the planner's
 * arithmetic, which may give each element 8 bytes, and may add two spans. */
static void fill_strides(const kn_operands *operands, size_t index, const kerna_array *array,
                         int64_t *strides) {
    int64_t bytes = kn_size(array->dtype), count = sizeof(int64_t), span = bytes;
    for (int i = array->rank - 1; i >= 0; i--) {
        int64_t extent = array->shape[i], reach = 0;
        if (extent < 0) kn_check(refuse(operands, index, KERNA_ERROR_VALUE, "has a negative extent"));
        strides[i] = array->strides ? array->strides[i] : bytes;
        extent = KN_MAX(extent, 1);
        if (__builtin_mul_overflow(count, extent, &count) ||
            __builtin_mul_overflow(strides[i], extent - 1, &reach) || reach < -INT64_MAX / 4 ||
            reach > INT64_MAX / 4 || (span += llabs(reach)) > INT64_MAX / 4)
            kn_check(
                refuse(operands, index, KERNA_ERROR_LIMIT, "has a size or a stride that overflows 64 bits"));
        bytes *= extent;
    }
}

kerna_array *kn_operands_copy(kn_arena *arena, const kn_operands *operands) {
    size_t count = operands->input_count + operands->output_count;
    kerna_array *copies = KN_NEW(arena, kerna_array, count);
    for (size_t i = 0; i < count; i++) {
        const kerna_array *array = operand(operands, i);
        if (i >= operands->input_count && array->dtype == KERNA_DTYPE_NONE) continue;
        check_kind(operands, i, array);
        int64_t *strides = KN_NEW(arena, int64_t, array->rank);
        fill_strides(operands, i, array, strides);
        copies[i] =
            (kerna_array){array->data, array->dtype, array->rank, KN_COPY(arena, array->shape, array->rank),
                          strides,     array->flags};
        if (array->pattern) {
            kerna_pattern kind = {array->pattern->format, array->pattern->index_dtype};
            copies[i].pattern = KN_COPY(arena, &kind, 1);
            /* The strides of the same matrix made dense, for the axis order of results. */
            if (kind.format == KERNA_CSC)
                memcpy(strides, (int64_t[]){1, array->shape[0]}, 2 * sizeof *strides);
            continue;
        }
        if (array->flags & KERNA_ARRAY_WEAK)
            copies[i].data = kn_arena_copy(arena, array->data, 1, (size_t)kn_size(array->dtype));
        if (i >= operands->input_count && kn_overlaps_itself(&copies[i]))
            kn_check(
                refuse(operands, i, KERNA_ERROR_VALUE, "overlaps itself: two of its elements share memory"));
    }
    return copies;
}

kn_span kn_span_of(const kerna_array *array) {
    kn_span span = {0, kn_size(array->dtype)};
    for (int i = 0; i < array->rank; i++) {
        if (array->shape[i] == 0) return (kn_span){0};
        int64_t reach = array->strides[i] * (array->shape[i] - 1);
        span.low += KN_MIN(reach, 0);
        span.high += KN_MAX(reach, 0);
    }
    return array->flags & KERNA_ARRAY_WEAK ? (kn_span){0} : span;
}
