/* A pass backwards checks the order of the tensors, and marks those that the outputs need and those that an
 * index is computed from. A pass forwards then checks each needed tensor against the rules for its kind, and
 * works out the value ranges of those that are marked. A program without gathers needs no ranges at all. */
#include "ir/verify.h"

#include "ir/print.h"
#include "ir/value_range.h"

/* A tensor's marks */
enum { IS_LIVE = 1, FEEDS_INDEX = 2 };

typedef struct verifier {
    kn_arena *scratch;
    const kn_lowered *lowered;
    kn_pass pass;
    uint8_t *marks;          /* by id */
    kn_value_range *ranges;  /* by id, for those that feed an index */
    size_t range_count;      /* one more than the last id of those */
    const kn_tensor *tensor; /* being checked */
    bool is_printable;       /* it has the arguments that its kind needs */
} verifier;

static _Noreturn void report(const verifier *v, const char *rule) {
    kn_text line = {0};
    if (v->is_printable)
        kn_print_tensor(v->scratch, &line, v->lowered, v->tensor);
    else
        kn_print(v->scratch, &line, "t%u", v->tensor->id);
    kn_raise(KERNA_ERROR_COMPILE, "a bug in Kerna: after %s, a tensor breaks the rule that %s: %s",
             v->pass.name, rule, line.items);
}

static inline void require(const verifier *v, bool holds, const char *rule) {
    if (!holds) report(v, rule);
}

static bool is_integer(kerna_dtype dtype) {
    return !kn_is_float(dtype) && dtype != KERNA_BOOL;
}

static bool same_shape(const kn_tensor *a, const kn_tensor *b) {
    return kn_has_shape(a, b->shape, b->rank);
}

/* The pass backwards */

static bool has_right_argument_count(const kn_tensor *tensor) {
    switch (tensor->kind) {
    case KN_TENSOR_READ:
    case KN_TENSOR_UPDATE: return tensor->arg_count >= kn_first_index(tensor);
    case KN_TENSOR_RESHAPE:
    case KN_TENSOR_PAD:
    case KN_TENSOR_SCAN:
    case KN_TENSOR_REDUCE:
    case KN_TENSOR_FOLD: return tensor->arg_count == 1;
    case KN_TENSOR_MAP:
        return (unsigned)tensor->op < KN_OP_COUNT && tensor->arg_count == kn_ops[tensor->op].arity;
    case KN_TENSOR_JOIN: return tensor->arg_count != 1 && tensor->arg_count <= KN_MAX_JOINED;
    case KN_TENSOR_SELECT: return tensor->arg_count == 2;
    case KN_TENSOR_FIND: return tensor->arg_count == 3;
    default: return tensor->arg_count == 0;
    }
}

static bool is_listed(const verifier *v, const kn_tensor *tensor, size_t before) {
    return tensor->id < before && v->lowered->tensors[tensor->id] == tensor;
}

static bool is_index_of(const kn_tensor *tensor, int argument) {
    if (tensor->kind == KN_TENSOR_FIND) return argument == 1; /* its row picks from the pointers */
    bool has_indices = tensor->kind == KN_TENSOR_READ || tensor->kind == KN_TENSOR_UPDATE ||
                       tensor->kind == KN_TENSOR_SELECT;
    return has_indices && argument >= kn_first_index(tensor);
}

static void mark_arguments(verifier *v, const kn_tensor *tensor) {
    require(v, has_right_argument_count(tensor), "it has the arguments that its kind takes");
    for (int i = 0; i < tensor->arg_count; i++) {
        const kn_tensor *arg = tensor->args[i];
        require(v, is_listed(v, arg, tensor->id), "its arguments come before it");
        bool feeds_index = is_index_of(tensor, i) || v->marks[tensor->id] & FEEDS_INDEX;
        v->marks[arg->id] |= IS_LIVE;
        if (!feeds_index || kn_is_float(arg->dtype)) continue;
        v->marks[arg->id] |= FEEDS_INDEX;
        v->range_count = KN_MAX(v->range_count, (size_t)arg->id + 1);
    }
}

static void mark_tensors(verifier *v) {
    const kn_lowered *lowered = v->lowered;
    for (size_t i = 0; i < lowered->output_count; i++) {
        v->tensor = lowered->outputs[i];
        require(v, is_listed(v, v->tensor, lowered->tensor_count), "each output is among the tensors");
        v->marks[v->tensor->id] = IS_LIVE;
    }
    for (size_t id = lowered->tensor_count; id-- > 0;) {
        if (!v->marks[id]) continue;
        v->tensor = lowered->tensors[id];
        mark_arguments(v, v->tensor);
    }
}

/* Index maps */

static void check_index(const verifier *v, const kn_tensor *index, int64_t count) {
    kn_value_range range = v->ranges[index->id];
    require(v, range.lowest >= 0 && range.highest < count, "each index lies within its count");
}

/* How many values a coordinate takes at the points of `reader`. */
static int64_t count_of(const verifier *v, const kn_tensor *reader, kn_coordinate coordinate) {
    const kn_tensor *tensor = v->tensor;
    int number = coordinate.number;
    switch (coordinate.kind) {
    case KN_COORDINATE_AXIS:
        require(v, number >= 0 && number < reader->rank, "a map's coordinates exist");
        return reader->shape[number];
    case KN_COORDINATE_INDEX:
        require(v, number >= 0 && kn_first_index(tensor) + number < tensor->arg_count,
                "a map's coordinates exist");
        if (kn_element_count(reader) > 0)
            check_index(v, tensor->args[kn_first_index(tensor) + number], coordinate.count);
        return coordinate.count;
    default:
        /* Dense values are cut into as many parts as there are totals for. */
        if (!tensor->segments && coordinate.kind == KN_COORDINATE_TASK && tensor->kind == KN_TENSOR_UPDATE)
            return 1;
        require(v, tensor->segments != NULL, "a map's coordinates exist");
        return coordinate.kind == KN_COORDINATE_TASK ? tensor->segments->task_count : tensor->segments->count;
    }
}

static kn_value_range range_of_subscript(const verifier *v, const kn_tensor *reader, kn_subscript subscript) {
    kn_value_range range = {subscript.start, subscript.start};
    KN_EACH_SUMMAND(summand, subscript) {
        kn_integer span = (kn_integer)summand->step * (count_of(v, reader, summand->coordinate) - 1);
        range.lowest += KN_MIN(span, 0);
        range.highest += KN_MAX(span, 0);
    }
    return range;
}

/* For a map from the points of `reader` to the elements of `target`, of which it may also touch `overhang`
 * more along the first axis. */
static void check_index_map(const verifier *v, const kn_tensor *reader, const kn_tensor *target,
                            int overhang) {
    const kn_tensor *tensor = v->tensor;
    require(v, tensor->map->rank == target->rank, "a map has a subscript for each axis");
    for (int i = kn_first_index(tensor); i < tensor->arg_count; i++)
        require(v, is_integer(tensor->args[i]->dtype) && same_shape(tensor->args[i], reader),
                "indices are integers, in the shape of their reader");
    bool is_empty = kn_element_count(reader) == 0;
    for (int axis = 0; axis < target->rank; axis++) {
        kn_subscript subscript = tensor->map->subscripts[axis];
        kn_value_range range = range_of_subscript(v, reader, subscript);
        require(v, subscript.edge == KN_EDGE_NONE || tensor->kind == KN_TENSOR_PAD,
                "only a pad has edge rules");
        if (is_empty || subscript.edge != KN_EDGE_NONE) continue;
        require(v, range.lowest >= 0 && range.highest + (axis == 0 ? overhang : 0) < target->shape[axis],
                "a map stays inside its source");
    }
}

static void check_read(const verifier *v, const kn_tensor *read) {
    const kn_tensor *source = read->args[0];
    require(v, read->dtype == source->dtype, "it keeps its source's dtype");
    check_index_map(v, read, source, 0);
    require(v, read->is_view == kn_index_map_is_affine(*read->map), "views, and only they, follow just axes");
    require(v, !(read->is_view && source->is_view), "no view has a view as its source");
}

static void check_pad(const verifier *v, const kn_tensor *pad) {
    static const char rule[] = "each subscript of a pad follows its own axis";
    require(v, pad->dtype == pad->args[0]->dtype, "it keeps its source's dtype");
    require(v, pad->rank == pad->args[0]->rank, rule);
    check_index_map(v, pad, pad->args[0], 0);
    for (int axis = 0; axis < pad->rank; axis++) {
        kn_subscript subscript = pad->map->subscripts[axis];
        subscript.edge = KN_EDGE_NONE;
        require(v, kn_is_shifted_axis(subscript, axis, subscript.start), rule);
    }
}

static void check_join(const verifier *v, const kn_tensor *join) {
    static const char rule[] = "a join's parts cover each of its elements once";
    if (join->arg_count == 0) {
        require(v, kn_element_count(join) == 0, rule);
        return;
    }
    for (int i = 0; i < join->arg_count; i++) {
        require(v, join->args[i]->dtype == join->dtype, "it keeps its source's dtype");
        require(v, join->args[i]->rank == join->rank && join->part_maps[i].rank == join->rank, rule);
    }
    int joined = kn_joined_axis(join);
    require(v, joined != KN_NO_AXIS, rule);
    int64_t covered = 0;
    for (int i = 0; i < join->arg_count; i++) {
        const kn_tensor *part = join->args[i];
        for (int axis = 0; axis < join->rank; axis++) {
            require(
                v,
                kn_is_shifted_axis(join->part_maps[i].subscripts[axis], axis, axis == joined ? covered : 0),
                rule);
            require(v, axis == joined || part->shape[axis] == join->shape[axis], rule);
        }
        covered += part->shape[joined];
    }
    require(v, covered == join->shape[joined], rule);
}

/* Operations and reductions */

static bool gives_right_dtype(const kn_tensor *map, kerna_dtype operand_dtype) {
    if (map->op == KN_OP_CAST) return true;
    if (map->op == KN_OP_BITCAST)
        return map->dtype != KERNA_BOOL && kn_size(map->dtype) == kn_size(operand_dtype);
    return map->dtype == (kn_ops[map->op].flags & KN_GIVES_BOOL ? KERNA_BOOL : operand_dtype);
}

static void check_elementwise_shapes(const verifier *v, const kn_tensor *tensor, int first) {
    for (int i = first; i < tensor->arg_count; i++)
        require(v, tensor->args[i]->rank == 0 || same_shape(tensor->args[i], tensor),
                "its operands have its shape or rank 0");
}

static void check_operation(const verifier *v, const kn_tensor *map) {
    kerna_dtype dtype = map->args[map->arg_count - 1]->dtype;
    bool only_moves_bits = map->op == KN_OP_CAST || map->op == KN_OP_BITCAST || map->op == KN_OP_WHERE;
    require(v, kn_op_takes(map->op, kn_dtypes[dtype].kind) && (only_moves_bits || !kn_is_half(dtype)),
            "its operation takes its operands' dtype");
    for (int i = 0; i < map->arg_count - 1; i++) {
        bool is_condition = map->op == KN_OP_WHERE && i == 0;
        require(v, map->args[i]->dtype == (is_condition ? KERNA_BOOL : dtype), "its operands have one dtype");
    }
    require(v, gives_right_dtype(map, dtype), "its operation gives its dtype");
    check_elementwise_shapes(v, map, 0);
}

static bool reduces_between(kn_reduction reduction, kerna_dtype from, kerna_dtype to) {
    if (kn_is_half(from)) return false;
    switch (reduction) {
    case KN_REDUCE_SUM:
        return kn_is_float(from)
                   ? to == from || to == KERNA_FLOAT64
                   : to == KERNA_INT64 || to == KERNA_UINT64 || (to == from && kn_size(to) == 4);
    case KN_REDUCE_ANY:
    case KN_REDUCE_ALL: return from == KERNA_BOOL && to == KERNA_BOOL;
    case KN_REDUCE_ARGMIN:
    case KN_REDUCE_ARGMAX: return from != KERNA_BOOL && to == KERNA_INT64;
    case KN_REDUCE_GAP: return from == KERNA_INT64 && to == KERNA_INT64;
    case KN_REDUCE_SCALED_PROD: return kn_is_float(from) && to == from;
    default: return from != KERNA_BOOL && to == from;
    }
}

static void check_reduction(const verifier *v, const kn_tensor *reduce) {
    static const char shape_rule[] = "reduced axes are not empty and become 1, and the others stay";
    const kn_tensor *source = reduce->args[0];
    require(v,
            reduce->reduction != KN_REDUCE_GAP &&
                reduces_between(reduce->reduction, source->dtype, reduce->dtype),
            "its reduction goes between its dtypes");
    require(v, reduce->rank == source->rank && !(reduce->reduced & ~kn_all_axes(reduce)), shape_rule);
    bool folds = reduce->kind == KN_TENSOR_FOLD;
    if (folds)
        require(v,
                reduce->segments && reduce->reduced & kn_axis_bit(0) &&
                    source->shape[0] == reduce->segments->entries &&
                    reduce->shape[0] == reduce->segments->count,
                "a fold has a result for each segment");
    for (int axis = folds ? 1 : 0; axis < source->rank; axis++) {
        if (reduce->reduced & kn_axis_bit(axis))
            require(v, source->shape[axis] > 0 && reduce->shape[axis] == 1, shape_rule);
        else
            require(v, reduce->shape[axis] == source->shape[axis], shape_rule);
    }
}

static bool combines_in_own_dtype(kn_reduction reduction, kerna_dtype dtype) {
    return reduction <= KN_REDUCE_MAX && dtype != KERNA_BOOL && !kn_is_half(dtype);
}

static void check_scan(const verifier *v, const kn_tensor *scan) {
    require(v, scan->dtype == scan->args[0]->dtype && combines_in_own_dtype(scan->reduction, scan->dtype),
            "its reduction goes between its dtypes");
    require(v,
            same_shape(scan, scan->args[0]) &&
                __builtin_popcountll(scan->reduced & ~kn_unit_axes(scan) & kn_all_axes(scan)) == 1,
            "a scan keeps its source's shape, and runs along one long axis");
}

static void check_update(const verifier *v, const kn_tensor *update) {
    const kn_tensor *base = update->args[0], *values = update->args[1];
    require(v, base->dtype == update->dtype && same_shape(base, update),
            "an update keeps its base's dtype and shape");
    bool has_totals = update->accumulates && (update->segments || kn_has_private_totals(update));
    if (has_totals)
        require(v, reduces_between(update->reduction, values->dtype, update->dtype),
                "its reduction goes between its dtypes");
    else
        require(v, values->dtype == update->dtype, "it keeps its source's dtype");
    if (update->accumulates && !has_totals)
        require(v, combines_in_own_dtype(update->reduction, update->dtype) && !kn_is_assignment(update),
                "its reduction goes between its dtypes");
    bool keeps_errors = has_totals && kn_keeps_rounding_errors(update->reduction, values->dtype);
    check_index_map(v, values, update, keeps_errors ? 1 : 0);
}

/* Sparse kinds */

static void check_selection(const verifier *v, const kn_tensor *selection) {
    const kn_tensor *matrix = selection->args[0], *list = selection->args[1];
    require(v, v->pass.leaves_selections, "no selection is left once sparse tensors are rewritten");
    require(v, matrix->rank == 2 && selection->rank == 2 && list->rank == 1 && list->dtype == KERNA_INT64,
            "a selection takes a list of a matrix's rows or columns");
    /* Only its recipe says which axis is picked from. The shapes may allow both. */
    int64_t lines = -1;
    for (int axis = 0; axis < 2; axis++)
        if (selection->shape[axis] == list->shape[0] && selection->shape[1 - axis] == matrix->shape[1 - axis])
            lines = KN_MAX(lines, matrix->shape[axis]);
    require(v, lines >= 0, "a selection takes a list of a matrix's rows or columns");
    if (list->shape[0] > 0) check_index(v, list, lines);
}

static void check_find(const verifier *v, const kn_tensor *find) {
    require(v,
            find->args[0]->kind == KN_TENSOR_TABLE && find->dtype == KERNA_INT64 &&
                find->args[1]->dtype == KERNA_INT64 && find->args[2]->dtype == KERNA_INT64,
            "a search takes a pattern, and works in int64");
    check_elementwise_shapes(v, find, 1);
    if (kn_element_count(find) > 0) check_index(v, find->args[1], find->args[0]->table->rows);
}

/* The pass forwards */

static void check_kind(const verifier *v, const kn_tensor *tensor) {
    switch (tensor->kind) {
    case KN_TENSOR_INPUT: break;
    case KN_TENSOR_SCALAR:
        require(v, tensor->rank == 0 && tensor->index < v->lowered->scalar_count,
                "a scalar is one of the slots");
        break;
    case KN_TENSOR_CONSTANT: require(v, tensor->rank == 0, "a constant has rank 0"); break;
    case KN_TENSOR_RANGE:
        require(v, tensor->rank == 1 && tensor->dtype == KERNA_INT64, "a range is a vector of int64");
        break;
    case KN_TENSOR_READ: check_read(v, tensor); break;
    case KN_TENSOR_RESHAPE:
        require(v, tensor->dtype == tensor->args[0]->dtype, "it keeps its source's dtype");
        require(v, kn_element_count(tensor) == kn_element_count(tensor->args[0]),
                "a reshape keeps its elements");
        break;
    case KN_TENSOR_MAP: check_operation(v, tensor); break;
    case KN_TENSOR_REDUCE:
    case KN_TENSOR_FOLD: check_reduction(v, tensor); break;
    case KN_TENSOR_PAD: check_pad(v, tensor); break;
    case KN_TENSOR_SCAN: check_scan(v, tensor); break;
    case KN_TENSOR_JOIN: check_join(v, tensor); break;
    case KN_TENSOR_UPDATE: check_update(v, tensor); break;
    case KN_TENSOR_SELECT: check_selection(v, tensor); break;
    case KN_TENSOR_TABLE: require(v, tensor->rank == 1, "a table is a vector"); break;
    case KN_TENSOR_FIND: check_find(v, tensor); break;
    }
}

static void check_tensor(verifier *v, const kn_tensor *tensor) {
    check_kind(v, tensor);
    require(v, !tensor->is_view || tensor->kind == KN_TENSOR_READ, "views, and only they, follow just axes");
    const kn_segments *segments = kn_entries_of(tensor);
    require(v, !segments || (tensor->rank > 0 && tensor->shape[0] == segments->entries),
            "a tensor with segments has their entries along its first axis");
    /* A MAP's arguments are empty only if it is. */
    if (tensor->kind != KN_TENSOR_MAP && tensor->arg_count > 0 && kn_element_count(tensor) > 0) {
        for (int i = 0; i < tensor->arg_count; i++)
            require(v, kn_element_count(tensor->args[i]) > 0,
                    "no tensor with elements has an empty argument");
    }
}

void kn_verify_tensors(kn_arena *scratch, const kn_lowered *lowered, kn_pass pass) {
    verifier v = {scratch, lowered, pass, KN_NEW(scratch, uint8_t, lowered->tensor_count)};
    mark_tensors(&v);
    v.ranges = KN_NEW(scratch, kn_value_range, v.range_count);
    v.is_printable = true;
    for (size_t id = 0; id < lowered->tensor_count; id++) {
        if (!v.marks[id]) continue;
        v.tensor = lowered->tensors[id];
        check_tensor(&v, v.tensor);
        if (v.marks[id] & FEEDS_INDEX) v.ranges[id] = kn_find_value_range(lowered, v.ranges, v.tensor);
    }
}
