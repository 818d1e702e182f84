/* Finds which operands share memory, by a sweep over their spans in order of address. */
#include "api/call.h"
#include "runtime/overlap.h"

typedef struct interval {
    uintptr_t low, high;
    size_t operand;
} interval;

static const void *data_of(const kerna_call *call, kn_data data, size_t operand) {
    size_t inputs = call->program->input_count;
    return operand < inputs ? data.inputs[operand] : data.outputs[operand - inputs];
}

static interval interval_of(const kerna_call *call, kn_data data, size_t operand) {
    uintptr_t start = (uintptr_t)data_of(call, data, operand);
    kn_span span = call->spans[operand];
    if (!start || !span.high) return (interval){0};
    return (interval){start + (uintptr_t)span.low, start + (uintptr_t)span.high, operand};
}

bool kn_may_overlap(const kerna_call *call, kn_data data) {
    size_t inputs = call->program->input_count, count = inputs + call->program->output_count;
    if (count - inputs > KN_FEW_OPERANDS) return true;
    for (size_t output = inputs; output < count; output++) {
        interval a = interval_of(call, data, output);
        for (size_t other = 0; other < output; other++) {
            interval b = interval_of(call, data, other);
            if (a.low < b.high && b.low < a.high) return true;
        }
    }
    return false;
}

static int by_address(const void *left, const void *right) {
    const interval *a = left, *b = right;
    return (a->low > b->low) - (a->low < b->low);
}

typedef struct sweep {
    const kerna_call *call;
    kn_data data;
    kn_alias *aliases;
    bool any;
} sweep;

static kerna_status compare(sweep *s, size_t first, size_t output) {
    const kerna_program *program = s->call->program;
    kerna_array a = s->call->operands[first], b = s->call->operands[output];
    a.data = (void *)data_of(s->call, s->data, first);
    b.data = (void *)data_of(s->call, s->data, output);
    if (a.data != b.data && !kn_arrays_overlap(&a, &b)) return KERNA_OK;
    size_t index = output - program->input_count;
    if (first >= program->input_count) {
        return kn_fail(KERNA_ERROR_VALUE, "outputs '%s' and '%s' overlap",
                       kn_graph_output_name(program->graph, first - program->input_count),
                       kn_graph_output_name(program->graph, index));
    }
    s->aliases[first] = a.data == b.data && !s->aliases[first] ? index + 1 : KN_ALIAS_TANGLED;
    s->aliases[output] = 1;
    s->any = true;
    return KERNA_OK;
}

/* The intervals that have begun and may not have ended */
typedef struct open_list {
    const interval **items;
    size_t count;
} open_list;

static kerna_status compare_with_open(sweep *s, const interval *next, open_list *open) {
    size_t kept = 0;
    for (size_t i = 0; i < open->count; i++) {
        const interval *other = open->items[i];
        if (other->high <= next->low) continue;
        open->items[kept++] = other;
        kerna_status status =
            compare(s, KN_MIN(next->operand, other->operand), KN_MAX(next->operand, other->operand));
        if (status != KERNA_OK) return status;
    }
    open->count = kept;
    return KERNA_OK;
}

kerna_status kn_find_aliases(const kerna_call *call, kn_data data, kn_alias *aliases, bool *any) {
    size_t inputs = call->program->input_count, count = inputs + call->program->output_count;
    size_t bytes = count * (sizeof(interval) + sizeof(interval *));
    kn_room room;
    interval *intervals = kn_room_take(&room, bytes);
    if (!intervals) return kn_fail_memory(bytes);
    for (size_t i = 0; i < count; i++) {
        intervals[i] = interval_of(call, data, i);
        aliases[i] = 0;
    }
    qsort(intervals, count, sizeof *intervals, by_address);

    sweep s = {call, data, aliases};
    open_list open_inputs = {(const interval **)(intervals + count)},
              open_outputs = {open_inputs.items + inputs};
    kerna_status status = KERNA_OK;
    for (const interval *next = intervals; next < intervals + count && status == KERNA_OK; next++) {
        if (!next->high) continue;
        open_list *own = next->operand < inputs ? &open_inputs : &open_outputs;
        status = compare_with_open(&s, next, &open_outputs);
        if (status == KERNA_OK && own == &open_outputs) status = compare_with_open(&s, next, &open_inputs);
        own->items[own->count++] = next;
    }
    kn_room_leave(&room);
    *any = s.any;
    return status;
}
