/* Gives sparse results their index arrays: shared with an input, copied, or already there. */
#include "api/sparse.h"

#include <inttypes.h>

static kn_sparse_result result_of(const kn_sparse_run *run, size_t index) {
    return run->survey->sparse->results[index];
}

static const char *name_of(const kn_sparse_run *run, size_t index) {
    return kn_operand_name(&run->operands, run->operands.input_count + index);
}

/* An input whose index arrays are the output's too, and hold its result's pattern; or NULL. */
static const kerna_array *sharing_input(const kn_sparse_run *run, size_t index) {
    const kerna_pattern *own = run->operands.outputs[index].pattern;
    for (size_t i = 0; i < run->operands.input_count; i++) {
        const kerna_pattern *other = run->operands.inputs[i].pattern;
        if (other && other->pointers == own->pointers && (other->indices == own->indices || !other->count) &&
            other->index_dtype == own->index_dtype &&
            run->survey->sparse->patterns[i] == result_of(run, index).pattern)
            return &run->operands.inputs[i];
    }
    return NULL;
}

/* A range of addresses. */
typedef struct extent {
    uintptr_t low, high;
} extent;

static extent extent_of(const void *start, int64_t count, kerna_dtype dtype) {
    return (extent){(uintptr_t)start,
                    (uintptr_t)start + (start ? (size_t)count * kerna_dtype_size(dtype) : 0)};
}

static bool meet(extent a, extent b) {
    return KN_MAX(a.low, b.low) < KN_MIN(a.high, b.high);
}

static bool meets_pattern(extent written, const kerna_array *array) {
    const kerna_pattern *pattern = array->pattern;
    return pattern &&
           (meet(written, extent_of(pattern->pointers, array->shape[pattern->format == KERNA_CSC] + 1,
                                    pattern->index_dtype)) ||
            meet(written, extent_of(pattern->indices, pattern->count, pattern->index_dtype)));
}

/* Refuses an output that would overwrite an input's index arrays, which kernels read as they write. */
static void protect_patterns(const kn_sparse_run *run, size_t index, extent written) {
    for (size_t i = 0; i < run->operands.input_count; i++) {
        if (meets_pattern(written, &run->operands.inputs[i]))
            kn_raise(KERNA_ERROR_VALUE,
                     "output '%s' would overwrite the index arrays of input '%s'; it may share them only if "
                     "its result has that pattern",
                     name_of(run, index), kn_operand_name(&run->operands, i));
    }
}

/* For an output whose index arrays are to be written. */
static void check_own_arrays(const kn_sparse_run *run, size_t index, const kn_pattern *result) {
    const kerna_pattern *own = run->operands.outputs[index].pattern;
    protect_patterns(run, index, extent_of(own->pointers, result->rows + 1, own->index_dtype));
    protect_patterns(run, index, extent_of(own->indices, own->count, own->index_dtype));
    if (!result->pointers) return;
    if (own->count != result->entries)
        kn_raise(KERNA_ERROR_VALUE, "output '%s' has %" PRId64 " entries, but its result has %" PRId64,
                 name_of(run, index), own->count, result->entries);
    if (own->index_dtype == KERNA_INT32 && KN_MAX(result->entries, result->columns - 1) > INT32_MAX)
        kn_raise(KERNA_ERROR_VALUE, "output '%s' needs 64-bit indices", name_of(run, index));
    if (run->outputs && !own->pointers)
        kn_raise(KERNA_ERROR_VALUE, "output '%s' has no pointers", name_of(run, index));
}

/* Where kernels put the values of an output that shares index arrays, which may be out of order. */
static void *place_for_shared(kn_sparse_run *run, size_t index, const kerna_array *output) {
    const kn_ready_pattern *ready = &run->patterns[result_of(run, index).pattern];
    if (!ready->canonical.sorted || !output->data) return output->data;
    return kn_workshop_take(&run->shop, ready->pattern.entries, kerna_dtype_size(output->dtype));
}

void *kn_accept_output(kn_sparse_run *run, size_t index) {
    const kerna_array *output = &run->operands.outputs[index];
    if (!output->pattern) {
        kn_span span = kn_span_of(&run->survey->described[run->operands.input_count + index]);
        protect_patterns(run, index,
                         (extent){(uintptr_t)output->data + span.low, (uintptr_t)output->data + span.high});
        return output->data;
    }
    const kn_ready_pattern *ready = &run->patterns[result_of(run, index).pattern];
    extent values = extent_of(output->data, output->pattern->count, output->dtype);
    protect_patterns(run, index, values);
    if (meets_pattern(values, output))
        kn_raise(KERNA_ERROR_VALUE, "output '%s' has values that overlap its index arrays",
                 name_of(run, index));
    if (!sharing_input(run, index)) {
        check_own_arrays(run, index, &ready->pattern);
        return output->data;
    }
    if (output->pattern->count < ready->given.entries)
        kn_raise(KERNA_ERROR_VALUE, "output '%s' has %" PRId64 " entries, but its result has %" PRId64,
                 name_of(run, index), output->pattern->count, ready->given.entries);
    return place_for_shared(run, index, output);
}

/* One buffer holds this, the values, and any copy of the index arrays. */
typedef struct header {
    _Alignas(64) kerna_pattern pattern;
    int64_t shape[2];
} header;

static size_t aligned_bytes(int64_t count, size_t size) {
    return ((size_t)count * size + _Alignof(header) - 1) / _Alignof(header) * _Alignof(header);
}

/* Whether a new result can share an input's index arrays. A matrix that a section stores does so even if they
 * are out of order, so that later sections still see one pattern in both. */
static bool can_share_pattern(const kn_sparse_run *run, size_t pattern) {
    const kn_recipe *recipe = &run->survey->sparse->recipes.items[pattern];
    const kerna_program *program = run->program;
    return recipe->kind == KN_RECIPE_INPUT && recipe->first < program->input_count - program->stored_inputs &&
           (!run->patterns[pattern].canonical.sorted || program->stores_outputs);
}

/* Returns whether the output shares its index arrays. */
static bool allocate_sparse(kn_sparse_run *run, size_t index, kerna_array *output) {
    const kerna_array *layout = kerna_call_output(run->call, index);
    const kn_ready_pattern *ready = &run->patterns[result_of(run, index).pattern];
    bool shares =
        can_share_pattern(run, result_of(run, index).pattern) && !(output->flags & KERNA_ARRAY_OWN_PATTERN);
    const kn_pattern *pattern = shares ? &ready->given : &ready->pattern;
    /* Arrays that were made for this call need no copy, and can simply go on with the first result. */
    bool adopts = !shares && kn_workshop_holds(&run->shop, pattern->pointers) &&
                  kn_workshop_holds(&run->shop, pattern->indices);
    bool copies = !shares && !adopts;
    size_t values = aligned_bytes(pattern->entries, kerna_dtype_size(layout->dtype));
    size_t indices = aligned_bytes(pattern->entries, kn_index_size(pattern));
    size_t bytes = sizeof(header) + values +
                   (copies ? indices + aligned_bytes(pattern->rows + 1, kn_index_size(pattern)) : 0);
    header *owner = kn_pool_take(run->shop.pool, kn_with_headroom(bytes));
    if (!owner) kn_raise(kn_fail_memory(bytes), "%s", kerna_last_error());
    char *data = (char *)(owner + 1);
    *owner = (header){*layout->pattern, {layout->shape[0], layout->shape[1]}};
    owner->pattern.count = pattern->entries;
    owner->pattern.indices = copies ? data + values : (void *)pattern->indices;
    owner->pattern.pointers = copies ? data + values + indices : (void *)pattern->pointers;
    if (adopts) {
        kn_workshop_hand_over(&run->shop, pattern->pointers, owner);
        kn_workshop_hand_over(&run->shop, pattern->indices, owner);
    }
    *output = (kerna_array){data, layout->dtype, 2, owner->shape, .owner = owner, .pattern = &owner->pattern};
    return shares;
}

void *kn_allocate_output(kn_sparse_run *run, size_t index) {
    kerna_array *output = &run->outputs[index];
    bool shares = false;
    if (kerna_call_output(run->call, index)->pattern)
        shares = allocate_sparse(run, index, output);
    else
        kn_check(kn_allocate_dense(run->call, index, output));
    run->is_new[index] = true;
    return shares ? place_for_shared(run, index, output) : output->data;
}

/* An output that has adopted the pattern's arrays needs nothing. */
static void write_pattern(kn_sparse_run *run, size_t index, const kerna_pattern *to) {
    const kn_pattern *pattern = &run->patterns[index].pattern;
    if (to->pointers != pattern->pointers) kn_copy_pattern(&run->shop, pattern, kn_owner_of(run, index), to);
}

void kn_keep_pattern(kn_sparse_run *run, size_t index) {
    kerna_array *kept = &run->kept[index];
    kn_sparse_result result = result_of(run, index);
    if (!result.format || !run->patterns[result.pattern].pattern.pointers) return;
    if (!allocate_sparse(run, index, kept)) write_pattern(run, result.pattern, kept->pattern);
    kept->data = NULL;
}

void kn_finish_output(kn_sparse_run *run, size_t index) {
    const kerna_array *output = &run->outputs[index];
    if (!output->pattern) return;
    size_t pattern = result_of(run, index).pattern;
    const kn_ready_pattern *ready = &run->patterns[pattern];
    if (!sharing_input(run, index))
        write_pattern(run, pattern, output->pattern);
    else if (ready->canonical.sorted)
        kn_restore_order(&ready->canonical, run->data[run->operands.input_count + index],
                         kerna_dtype_size(output->dtype), output->data);
}
