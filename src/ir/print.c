#include "ir/print.h"

#include "ir/number.h"
#include "support/decimal.h"
#include "support/printable.h"

#include <float.h>
#include <inttypes.h>

typedef struct printer {
    kn_arena *arena;
    kn_text *text;
} printer;

#define SAY(out, ...) kn_print((out).arena, (out).text, __VA_ARGS__)

static const char *separator(int place) {
    return place > 0 ? ", " : "";
}

/* The fewest digits that give the same bits, so that float32's 0.1 is not 0.10000000149011612. */
static const char *format_float(kn_arena *arena, uint64_t bits, kerna_dtype dtype) {
    double value = kn_real_from_bits(bits, dtype);
    for (int digits = 1; digits <= FLT_DECIMAL_DIG && dtype != KERNA_FLOAT64; digits++) {
        double rounded = kn_round_real(value, digits);
        if (kn_real_to_bits(rounded, dtype) == kn_real_to_bits(value, dtype))
            return kn_format_real(arena, rounded);
    }
    return kn_format_real(arena, value);
}

const char *kn_format_bits(kn_arena *arena, uint64_t bits, kerna_dtype dtype) {
    if (kn_is_float(dtype)) return format_float(arena, bits, dtype);
    kn_integer value = kn_number_decode(bits, dtype).integer;
    if (dtype == KERNA_BOOL) return value ? "True" : "False";
    if (kn_is_signed(dtype)) return kn_arena_format(arena, "%" PRId64, (int64_t)value);
    return kn_arena_format(arena, "%" PRIu64, (uint64_t)value);
}

static void print_number(printer out, uint64_t bits, kerna_dtype dtype) {
    SAY(out, "%s", kn_format_bits(out.arena, bits, dtype));
}

static void print_coordinate(printer out, const kn_tensor *tensor, kn_coordinate coordinate) {
    int place = kn_first_index(tensor) + coordinate.number;
    switch (coordinate.kind) {
    case KN_COORDINATE_AXIS: SAY(out, "i%d", coordinate.number); break;
    case KN_COORDINATE_INDEX:
        if (coordinate.number >= 0 && place < tensor->arg_count)
            SAY(out, "(t%u < %" PRId64 ")", tensor->args[place]->id, coordinate.count);
        else
            SAY(out, "(no index)");
        break;
    case KN_COORDINATE_SEGMENT: SAY(out, "segment"); break;
    case KN_COORDINATE_TASK: SAY(out, "task"); break;
    }
}

static void print_subscript(printer out, const kn_tensor *tensor, kn_subscript subscript) {
    static const char *const edges[] = {[KN_EDGE_FILL] = "fill",
                                        [KN_EDGE_WRAP] = "wrap",
                                        [KN_EDGE_CLAMP] = "clamp",
                                        [KN_EDGE_REFLECT] = "reflect",
                                        [KN_EDGE_SYMMETRIC] = "symmetric"};
    if (subscript.edge != KN_EDGE_NONE) SAY(out, "%s ", edges[subscript.edge]);
    bool is_first = subscript.start == 0 && subscript.summand_count > 0;
    if (!is_first) SAY(out, "%" PRId64, subscript.start);
    KN_EACH_SUMMAND(summand, subscript) {
        if (summand->step < 0)
            SAY(out, is_first ? "-" : " - ");
        else if (!is_first)
            SAY(out, " + ");
        if (imaxabs(summand->step) != 1) SAY(out, "%jd*", imaxabs(summand->step));
        print_coordinate(out, tensor, summand->coordinate);
        is_first = false;
    }
}

static void print_map(printer out, const kn_tensor *tensor, kn_index_map map) {
    SAY(out, "[");
    for (int axis = 0; axis < map.rank; axis++) {
        SAY(out, "%s", separator(axis));
        print_subscript(out, tensor, map.subscripts[axis]);
    }
    SAY(out, "]");
}

static void print_call(printer out, const char *function, const kn_tensor *tensor) {
    SAY(out, "%s(", function);
    for (int i = 0; i < tensor->arg_count; i++) SAY(out, "%st%u", separator(i), tensor->args[i]->id);
    SAY(out, ")");
}

static void print_reduction(printer out, const kn_tensor *tensor) {
    if (tensor->kind == KN_TENSOR_SCAN) SAY(out, "running ");
    print_call(out, kn_reduction_names[tensor->reduction], tensor);
    SAY(out, " along ");
    int listed = 0;
    for (int axis = 0; axis < tensor->rank; axis++) {
        if (!(tensor->reduced & kn_axis_bit(axis))) continue;
        if (axis == 0 && tensor->kind == KN_TENSOR_FOLD)
            SAY(out, "%seach segment", separator(listed++));
        else
            SAY(out, "%si%d", separator(listed++), axis);
    }
}

static void print_join(printer out, const kn_tensor *join) {
    SAY(out, "join(");
    for (int i = 0; i < join->arg_count; i++) {
        SAY(out, "%st%u at ", separator(i), join->args[i]->id);
        print_map(out, join, join->part_maps[i]);
    }
    SAY(out, ")");
}

static void print_update(printer out, const kn_tensor *update) {
    SAY(out, "update(t%u, t%u at ", update->args[0]->id, update->args[1]->id);
    print_map(out, update, *update->map);
    if (update->accumulates) SAY(out, ", by %s", kn_reduction_names[update->reduction]);
    SAY(out, ")");
}

static void print_value(printer out, const kn_lowered *lowered, const kn_tensor *tensor) {
    switch (tensor->kind) {
    case KN_TENSOR_INPUT: SAY(out, "input %zu", tensor->index); break;
    case KN_TENSOR_SCALAR:
        SAY(out, "scalar %zu", tensor->index);
        if (tensor->origin == KN_FROM_INPUTS || tensor->index >= lowered->scalar_count) break;
        SAY(out, " = ");
        print_number(out, lowered->scalar_values[tensor->index], tensor->dtype);
        break;
    case KN_TENSOR_CONSTANT: print_number(out, tensor->bits, tensor->dtype); break;
    case KN_TENSOR_RANGE: SAY(out, "i0"); break;
    case KN_TENSOR_PAD:
    case KN_TENSOR_READ:
        SAY(out, "t%u", tensor->args[0]->id);
        print_map(out, tensor, *tensor->map);
        break;
    case KN_TENSOR_RESHAPE: print_call(out, "reshape", tensor); break;
    case KN_TENSOR_MAP: print_call(out, kn_ops[tensor->op].name, tensor); break;
    case KN_TENSOR_SCAN:
    case KN_TENSOR_REDUCE:
    case KN_TENSOR_FOLD: print_reduction(out, tensor); break;
    case KN_TENSOR_JOIN: print_join(out, tensor); break;
    case KN_TENSOR_UPDATE: print_update(out, tensor); break;
    case KN_TENSOR_SELECT: print_call(out, "select", tensor); break;
    case KN_TENSOR_TABLE: SAY(out, "table %zu", tensor->table->index); break;
    case KN_TENSOR_FIND: print_call(out, "find", tensor); break;
    }
}

void kn_print_tensor(kn_arena *arena, kn_text *text, const kn_lowered *lowered, const kn_tensor *tensor) {
    printer out = {arena, text};
    SAY(out, "t%u: %s[", tensor->id, kn_dtypes[tensor->dtype].name);
    for (int axis = 0; axis < tensor->rank; axis++)
        SAY(out, "%s%" PRId64, separator(axis), tensor->shape[axis]);
    SAY(out, "] = ");
    print_value(out, lowered, tensor);
    if (tensor->name) SAY(out, "  # %s", kn_printable(arena, tensor->name, KN_LONGEST_SHOWN_NAME));
}

void kn_print_tensors(kn_arena *arena, kn_text *text, const kn_lowered *lowered) {
    const bool *is_live = kn_find_live_tensors(arena, lowered);
    for (size_t id = 0; id < lowered->tensor_count; id++) {
        if (!is_live[id]) continue;
        kn_print_tensor(arena, text, lowered, lowered->tensors[id]);
        kn_print(arena, text, "\n");
    }
    kn_print(arena, text, "return");
    for (size_t i = 0; i < lowered->output_count; i++)
        kn_print(arena, text, "%s t%u", i > 0 ? "," : "", lowered->outputs[i]->id);
    kn_print(arena, text, "\n");
}
