/* Finds which operands share memory. To compare every pair would take quadratic time, so it sweeps over the
 * operands' intervals of addresses in order, and compares exactly only those that are open together.
 *
 * That is not enough where many operands interleave. The 1000 columns of a matrix all cover nearly the same
 * interval, so they would all be open together. Such a cluster is first folded into its period, here one row:
 * column j becomes the bytes of element j alone, and no two of those meet. */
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

/* Zeroed if the operand touches no memory. */
static interval interval_of(const kerna_call *call, kn_data data, size_t operand) {
    uintptr_t start = (uintptr_t)data_of(call, data, operand);
    kn_span span = call->spans[operand];
    if (!start || !span.high) return (interval){0};
    return (interval){start + (uintptr_t)span.low, start + (uintptr_t)span.high, operand};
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

/* Compares two operands exactly. The second is an output, and the first is any operand before it. */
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
    bool meets_only_this = !s->aliases[first];
    s->aliases[first] = a.data == b.data && meets_only_this ? index + 1 : KN_ALIAS_TANGLED;
    s->aliases[output] = 1;
    s->any = true;
    return KERNA_OK;
}

/* The intervals that have begun and may not have ended */
typedef struct open_list {
    const interval **items;
    size_t count;
} open_list;

/* It also drops the intervals that have ended. */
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

/* Inputs may overlap each other, so they are compared only with outputs. `room` has a place for each operand.
 */
static kerna_status compare_in_order(sweep *s, const interval *intervals, size_t count,
                                     const interval **room) {
    size_t inputs = s->call->program->input_count;
    open_list open_inputs = {room}, open_outputs = {room + inputs};
    kerna_status status = KERNA_OK;
    for (const interval *next = intervals; next < intervals + count && status == KERNA_OK; next++) {
        open_list *own = next->operand < inputs ? &open_inputs : &open_outputs;
        status = compare_with_open(s, next, &open_outputs);
        if (status == KERNA_OK && own == &open_outputs) status = compare_with_open(s, next, &open_inputs);
        own->items[own->count++] = next;
    }
    return status;
}

static uintptr_t magnitude(int64_t stride) {
    return stride < 0 ? -(uintptr_t)stride : (uintptr_t)stride;
}

static uintptr_t greatest_common_divisor(uintptr_t a, uintptr_t b) {
    while (b) {
        uintptr_t remainder = a % b;
        a = b;
        b = remainder;
    }
    return a;
}

/* The largest step that divides each operand's longest stride, where that stride leaves gaps. Or 0. */
static uintptr_t common_period(const sweep *s, const interval *intervals, size_t count) {
    uintptr_t period = 0;
    for (size_t i = 0; i < count; i++) {
        const kerna_array *array = &s->call->operands[intervals[i].operand];
        uintptr_t longest = 0, length = intervals[i].high - intervals[i].low, reach = 0;
        for (int axis = 0; axis < array->rank; axis++) {
            if (array->shape[axis] < 2 || magnitude(array->strides[axis]) <= longest) continue;
            longest = magnitude(array->strides[axis]);
            reach = longest * (uintptr_t)(array->shape[axis] - 1);
        }
        bool leaves_gaps = length - reach < longest;
        if (leaves_gaps) period = greatest_common_divisor(period, longest);
    }
    return period;
}

/* Shrinks each interval to the places that it covers within one period. One that wraps around covers them
 * all. */
static void fold_into_period(const sweep *s, interval *intervals, size_t count) {
    uintptr_t period = common_period(s, intervals, count), origin = intervals[0].low;
    if (!period) return;
    for (interval *item = intervals; item < intervals + count; item++) {
        const kerna_array *array = &s->call->operands[item->operand];
        uintptr_t length = item->high - item->low, low = (item->low - origin) % period;
        for (int axis = 0; axis < array->rank; axis++) {
            uintptr_t stride = magnitude(array->strides[axis]);
            if (stride % period == 0) length -= stride * (uintptr_t)(array->shape[axis] - 1);
        }
        *item = length <= period - low ? (interval){low, low + length, item->operand}
                                       : (interval){0, period, item->operand};
    }
    qsort(intervals, count, sizeof *intervals, by_address);
}

/* Takes the intervals up to the first gap between them, and returns how many those are. */
static size_t take_cluster(const sweep *s, interval *intervals, size_t available) {
    enum { DEEP = 16 }; /* intervals over each address, on average, above which folding pays */
    size_t count = 0;
    double covered = 0;
    uintptr_t high = intervals[0].high;
    for (; count < available && intervals[count].low < high; count++) {
        high = KN_MAX(high, intervals[count].high);
        covered += (double)(intervals[count].high - intervals[count].low);
    }
    if (covered > DEEP * (double)(high - intervals[0].low)) fold_into_period(s, intervals, count);
    return KN_MAX(count, 1);
}

kerna_status kn_find_aliases(const kerna_call *call, kn_data data, kn_alias *aliases, bool *any) {
    size_t operands = call->program->input_count + call->program->output_count, count = 0;
    size_t bytes = operands * (sizeof(interval) + sizeof(interval *));
    kn_room room;
    interval *intervals = kn_room_take(&room, bytes);
    if (!intervals) return kn_fail_memory(bytes);
    for (size_t i = 0; i < operands; i++) {
        intervals[count] = interval_of(call, data, i);
        count += intervals[count].high != 0;
        aliases[i] = 0;
    }
    qsort(intervals, count, sizeof *intervals, by_address);

    sweep s = {call, data, aliases};
    kerna_status status = KERNA_OK;
    for (size_t first = 0, taken = 0; first < count && status == KERNA_OK; first += taken) {
        taken = take_cluster(&s, intervals + first, count - first);
        status = compare_in_order(&s, intervals + first, taken, (const interval **)(intervals + operands));
    }
    kn_room_leave(&room);
    *any = s.any;
    return status;
}
