/* bincount and histogram: each element's key is computed elementwise, and its weight is added to that place
 * in an array of zeros. A histogram sends the values outside its range to one more bin, which it then drops.
 */
#include "ir/view.h"
#include "numpy/functions.h"
#include "numpy/reductions.h"
#include "numpy/requirements.h"
#include "numpy/scatters.h"
#include "numpy/search.h"

#include <float.h>
#include <math.h>

enum { DEFAULT_BINS = 10 };

/* The totals of the weights for each key below `length`. The weights are a number, or have the keys' shape.
 */
static const kn_tensor *tally(kn_lowerer *lowerer, const kn_tensor *keys, const kn_tensor *weights,
                              int64_t length) {
    kn_builder *builder = &lowerer->builder;
    const kn_tensor *zeros =
        kn_tensor_broadcast(builder, kn_tensor_constant(builder, weights->dtype, 0), &length, 1);
    kn_update update = {kn_tensor_broadcast(builder, weights, keys->shape, keys->rank),
                        kn_index_map_new(builder->scratch, 1),
                        {kn_check_key(&lowerer->takes, keys, length)},
                        .index_count = 1,
                        .accumulates = true,
                        .reduction = KN_REDUCE_SUM};
    kn_subscript_add(builder->scratch, &update.map.subscripts[0], 1, kn_index_coordinate(0, length));
    return kn_apply_update(lowerer, zeros, &update);
}

/* Without weights, each element counts 1. */
static const kn_tensor *as_weights(kn_lowerer *lowerer, kn_object object, const kn_tensor *x) {
    if (!kn_given(object)) return kn_tensor_constant(&lowerer->builder, KERNA_INT64, 1);
    const kn_tensor *weights = kn_as_array(lowerer, object);
    if (!kn_has_shape(weights, x->shape, x->rank))
        kn_reject(lowerer, KERNA_ERROR_VALUE, "the weights of %s have the shape %s, not its operand's %s",
                  kn_callee(lowerer), kn_shape_text(lowerer, weights), kn_shape_text(lowerer, x));
    return weights;
}

static kn_object lower_bincount(kn_lowerer *lowerer, const kn_object *args) {
    kn_builder *builder = &lowerer->builder;
    const kn_tensor *keys = kn_as_table(lowerer, args[0], "the keys");
    if (kn_is_float(keys->dtype) && keys->shape[0] > 0)
        kn_reject(lowerer, KERNA_ERROR_TYPE, "the keys of bincount must be integers, not %s",
                  kn_type_name(keys->dtype));
    if (!kn_given(args[2]))
        kn_reject(lowerer, KERNA_ERROR_UNSUPPORTED,
                  "bincount needs minlength, which is its length: no shape may depend on values");
    int64_t length = kn_as_integer(lowerer, args[2], "minlength");
    if (length < 0)
        kn_reject(lowerer, KERNA_ERROR_VALUE, "minlength must not be negative, and is %" PRId64, length);
    if (length == 0 && keys->shape[0] > 0)
        kn_reject(lowerer, KERNA_ERROR_INDEX, "every key is out of bounds for a minlength of 0");
    const kn_tensor *weights = as_weights(lowerer, args[1], keys);
    if (kn_given(args[1])) weights = kn_tensor_cast(builder, weights, KERNA_FLOAT64);
    return kn_object_of(tally(lowerer, keys, weights, length));
}

/* Bins */

typedef struct binning {
    int64_t count;
    const kn_tensor *edges;
    const kn_tensor *keys;     /* each value's bin, or `count` if it has none */
    const kn_tensor *is_valid; /* whether the edges are in order, or NULL if that is known */
} binning;

/* Bins of equal width. NumPy spaces their edges in one dtype, and then rounds them to another. */
typedef struct spacing {
    int64_t count;
    kn_object first, last, step; /* in `spaced` */
    kerna_dtype spaced, rounded;
} spacing;

static kn_object whole_extreme(kn_lowerer *lowerer, kn_reduction reduction, const kn_tensor *x) {
    kn_object wide = kn_widen(lowerer, kn_object_of(x), x->dtype);
    const kn_tensor *best = kn_reduce(lowerer, reduction, wide, kn_all_axes(x), wide.type).tensor;
    return kn_convert(lowerer, kn_object_of(kn_tensor_squeeze(&lowerer->builder, best, kn_all_axes(x))),
                      x->dtype);
}

/* Each end is a weak number, or a tensor of rank 0. */
static void read_range(kn_lowerer *lowerer, kn_object range, const kn_tensor *x, kn_object *ends) {
    bool is_array = range.kind == KN_OBJECT_TENSOR && kn_has_shape(range.tensor, (int64_t[]){2}, 1);
    if (kn_given(range) && !is_array && (!kn_is_sequence(range) || range.count != 2))
        kn_reject(lowerer, KERNA_ERROR_VALUE, "the range of histogram must be two numbers, not %s",
                  kn_describe(lowerer, range));
    for (int i = 0; i < 2; i++) {
        if (is_array)
            ends[i] = kn_object_of(kn_table_item(lowerer, range.tensor, i));
        else if (kn_given(range))
            ends[i] = range.items[i];
        else if (kn_element_count(x) == 0)
            ends[i] = kn_weak_integer(lowerer, i, KN_FROM_TEXT);
        else
            ends[i] = whole_extreme(lowerer, i ? KN_REDUCE_MAX : KN_REDUCE_MIN, x);
        if (ends[i].kind != KN_OBJECT_TENSOR || ends[i].tensor->rank > 0)
            kn_as_weak(lowerer, ends[i], "an end of the range");
    }
}

static spacing space_evenly(kn_lowerer *lowerer, const kn_object *ends, kerna_dtype dtype, int64_t count) {
    kn_type common = kn_promote(ends[0].type, ends[1].type);
    spacing s = {count, .spaced = kn_strong_type(kn_promote(common, KN_WEAK_FLOAT)),
                 .rounded = kn_promote(kn_promote(common, dtype), KN_WEAK_FLOAT)};
    /* Weak ends stay weak, so that the host computes with them. */
    kn_type type = kn_is_weak(common) ? KN_WEAK_FLOAT : s.spaced;
    kn_object first = kn_widen(lowerer, ends[0], type), last = kn_widen(lowerer, ends[1], type);
    kn_object margin = kn_choose(lowerer, kn_apply2(lowerer, KN_OP_EQUAL, first, last),
                                 kn_constant(lowerer, first, 0.5), kn_constant(lowerer, first, 0));
    s.first = kn_apply_in(lowerer, type, KN_OP_SUBTRACT, first, margin);
    s.last = kn_apply_in(lowerer, type, KN_OP_ADD, last, margin);
    kn_object span = kn_apply_in(lowerer, type, KN_OP_SUBTRACT, s.last, s.first);
    s.step = kn_apply_in(lowerer, type, KN_OP_DIVIDE, span, kn_weak_integer(lowerer, count, KN_FROM_SHAPES));
    return s;
}

/* The lower edges of some bins, which are given by number. */
static kn_object lower_edges(kn_lowerer *lowerer, const spacing *s, kn_object bins) {
    kn_object offset = kn_apply_in(lowerer, s->spaced, KN_OP_MULTIPLY, bins, s->step);
    return kn_convert(lowerer, kn_apply_in(lowerer, s->spaced, KN_OP_ADD, offset, s->first), s->rounded);
}

/* Whether the program's text shows that no two edges round to the same number. */
static bool has_distinct_edges(const spacing *s) {
    enum { ROUNDINGS = 8 };
    if (s->step.kind != KN_OBJECT_WEAK || s->step.weak->origin == KN_FROM_INPUTS || kn_is_half(s->rounded))
        return false;
    double size = fmax(fabs(s->first.weak->value.real), fabs(s->last.weak->value.real));
    return size < FLT_MAX && s->step.weak->value.real > fmax(ROUNDINGS * FLT_EPSILON * size, FLT_MIN);
}

/* As in NumPy, a division finds the bin to within one, and comparisons with its edges correct that. */
static const kn_tensor *even_keys(kn_lowerer *lowerer, const spacing *s, const kn_tensor *values) {
    kn_type type = s->rounded == KERNA_FLOAT64 || s->count >> FLT_MANT_DIG ? KERNA_FLOAT64 : KERNA_FLOAT32;
    kn_object x = kn_convert(lowerer, kn_convert(lowerer, kn_object_of(values), s->rounded), type);
    kn_object first = kn_convert(lowerer, kn_convert(lowerer, s->first, s->rounded), type);
    kn_object last = kn_convert(lowerer, kn_convert(lowerer, s->last, s->rounded), type);
    kn_object count = kn_convert(lowerer, kn_weak_integer(lowerer, s->count, KN_FROM_SHAPES), type);
    kn_object last_bin = kn_convert(lowerer, kn_weak_integer(lowerer, s->count - 1, KN_FROM_SHAPES), type);
    kn_object one = kn_constant(lowerer, x, 1);

    kn_object share = kn_apply2(lowerer, KN_OP_DIVIDE, kn_apply2(lowerer, KN_OP_SUBTRACT, x, first),
                                kn_apply2(lowerer, KN_OP_SUBTRACT, last, first));
    kn_object bin = kn_apply1(lowerer, KN_OP_FLOOR, kn_apply2(lowerer, KN_OP_MULTIPLY, share, count));
    kn_object next = kn_apply2(lowerer, KN_OP_ADD, bin, one);
    kn_object is_below =
        kn_apply2(lowerer, KN_OP_LESS, x, kn_convert(lowerer, lower_edges(lowerer, s, bin), type));
    kn_object is_above =
        kn_apply2(lowerer, KN_OP_LESS_EQUAL, kn_convert(lowerer, lower_edges(lowerer, s, next), type), x);
    bin = kn_choose(lowerer, is_below, kn_apply2(lowerer, KN_OP_SUBTRACT, bin, one),
                    kn_choose(lowerer, is_above, next, bin));
    /* The last bin includes its upper edge. */
    bin = kn_choose(lowerer, kn_apply2(lowerer, KN_OP_LESS, bin, last_bin), bin, last_bin);

    kn_object is_inside = kn_apply2(lowerer, KN_OP_AND, kn_apply2(lowerer, KN_OP_LESS_EQUAL, first, x),
                                    kn_apply2(lowerer, KN_OP_LESS_EQUAL, x, last));
    return kn_convert(lowerer, kn_choose(lowerer, is_inside, bin, count),
                      s->count < INT32_MAX ? KERNA_INT32 : KERNA_INT64)
        .tensor;
}

static binning bin_evenly(kn_lowerer *lowerer, const kn_tensor *x, int64_t count, kn_object range) {
    kn_builder *builder = &lowerer->builder;
    if (count < 1)
        kn_reject(lowerer, KERNA_ERROR_VALUE, "histogram needs at least one bin, not %" PRId64, count);
    kn_builder_check_size(builder, &count, 1);
    kn_object ends[2];
    read_range(lowerer, range, x, ends);
    spacing s = space_evenly(lowerer, ends, x->dtype, count);
    const kn_tensor *numbers = kn_tensor_range(builder, count + 1);
    const kn_tensor *is_last =
        kn_tensor_binary(builder, KN_OP_EQUAL, numbers, kn_tensor_integer(builder, KERNA_INT64, count));
    const kn_tensor *edges = kn_tensor_where(builder, is_last, kn_convert(lowerer, s.last, s.rounded).tensor,
                                             lower_edges(lowerer, &s, kn_object_of(numbers)).tensor);
    binning b = {count, edges, even_keys(lowerer, &s, x)};
    if (!has_distinct_edges(&s))
        b.is_valid = kn_all_true(lowerer, kn_compare_neighbours(lowerer, KN_OP_LESS, edges));
    return b;
}

static binning bin_by_edges(kn_lowerer *lowerer, const kn_tensor *x, const kn_tensor *edges) {
    kn_builder *builder = &lowerer->builder;
    int64_t count = edges->shape[0] - 1;
    if (count < 0) kn_reject(lowerer, KERNA_ERROR_VALUE, "histogram needs at least one edge");
    kn_type common = kn_promote(x->dtype, edges->dtype);
    const kn_tensor *table = kn_widen(lowerer, kn_object_of(edges), common).tensor;
    x = kn_widen(lowerer, kn_object_of(x), common).tensor;
    const kn_tensor *bin =
        kn_search_sorted(lowerer, kn_table_part(lowerer, table, 1, KN_MAX(count - 1, 0)), x, KN_AFTER_EQUALS);
    const kn_tensor *from_first =
        kn_tensor_binary(builder, KN_OP_LESS_EQUAL, kn_table_item(lowerer, table, 0), x);
    const kn_tensor *to_last =
        kn_tensor_binary(builder, KN_OP_LESS_EQUAL, x, kn_table_item(lowerer, table, count));
    const kn_tensor *keys =
        kn_tensor_where(builder, kn_tensor_binary(builder, KN_OP_AND, from_first, to_last), bin,
                        kn_tensor_integer(builder, bin->dtype, count));
    return (binning){count, edges, keys,
                     kn_all_true(lowerer, kn_compare_neighbours(lowerer, KN_OP_LESS_EQUAL, edges))};
}

static binning read_bins(kn_lowerer *lowerer, const kn_tensor *x, kn_object bins, kn_object range) {
    if (bins.kind == KN_OBJECT_STRING)
        kn_reject(lowerer, KERNA_ERROR_UNSUPPORTED,
                  "histogram needs a number of bins or their edges, not %s: no shape may depend on values",
                  kn_describe(lowerer, bins));
    if (kn_is_sequence(bins) || (bins.kind == KN_OBJECT_TENSOR && bins.tensor->rank > 0))
        return bin_by_edges(lowerer, x, kn_as_table(lowerer, bins, "bins"));
    return bin_evenly(lowerer, x, kn_given(bins) ? kn_as_integer(lowerer, bins, "bins") : DEFAULT_BINS,
                      range);
}

/* totals / widths / sum(totals) */
static const kn_tensor *density_of(kn_lowerer *lowerer, const kn_tensor *totals, const binning *b) {
    kn_object upper = kn_object_of(kn_table_part(lowerer, b->edges, 1, b->count));
    kn_object lower = kn_object_of(kn_table_part(lowerer, b->edges, 0, b->count));
    kn_object widths = kn_apply_in(lowerer, upper.type == KERNA_BOOL ? KERNA_UINT8 : upper.type,
                                   KN_OP_SUBTRACT, upper, lower);
    kn_object sum = kn_sum(lowerer, kn_object_of(totals), kn_axis_bit(0), kn_total_dtype(totals->dtype));
    kn_object heights = kn_apply_in(lowerer, KERNA_FLOAT64, KN_OP_DIVIDE, kn_object_of(totals), widths);
    return kn_apply_in(lowerer, KERNA_FLOAT64, KN_OP_DIVIDE, heights, sum).tensor;
}

static kn_object lower_histogram(kn_lowerer *lowerer, const kn_object *args) {
    kn_builder *builder = &lowerer->builder;
    const kn_tensor *x = kn_mark_dense(&lowerer->analysis, kn_as_array(lowerer, args[0]));
    const kn_tensor *weights = as_weights(lowerer, args[4], x);
    if (x->dtype == KERNA_BOOL) x = kn_tensor_cast(builder, x, KERNA_UINT8);
    binning b = read_bins(lowerer, x, args[1], args[2]);
    /* Edges that are out of order must give their own error, and not that of a bad index. */
    if (b.is_valid)
        b.keys =
            kn_tensor_binary(builder, KN_OP_MAXIMUM, b.keys, kn_tensor_constant(builder, b.keys->dtype, 0));
    kerna_dtype wide = kn_is_half(weights->dtype) ? KERNA_FLOAT32 : kn_total_dtype(weights->dtype);
    const kn_tensor *totals = tally(lowerer, b.keys, kn_tensor_cast(builder, weights, wide), b.count + 1);
    totals = kn_tensor_cast(builder, kn_table_part(lowerer, totals, 0, b.count), weights->dtype);
    const kn_tensor *results[] = {
        kn_as_flag(lowerer, args[3], "density") ? density_of(lowerer, totals, &b) : totals, b.edges};
    kn_object *pair = KN_NEW(lowerer->scratch, kn_object, KN_COUNT(results));
    for (size_t i = 0; i < KN_COUNT(results); i++)
        pair[i] = kn_object_of(b.is_valid ? kn_require(lowerer, b.is_valid, KN_FAULT_BIN_EDGES, results[i])
                                          : results[i]);
    return (kn_object){KN_OBJECT_TUPLE, .count = KN_COUNT(results), .items = pair};
}

const kn_builtin kn_histogram_builtins[] = {
    {{"bincount"}, {"x", "weights", "minlength"}, 1, lower_bincount},
    {{"histogram"}, {"x", "bins", "range", "density", "weights"}, 1, lower_histogram},
    {{0}},
};
