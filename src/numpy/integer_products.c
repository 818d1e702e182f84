/* A product of integers accumulates in 32 bits if its result has no more, or if its factors are bytes and its
 * sums cannot overflow.
 *
 * Narrow factors then go several to a lane. Neighbours along the summed axis are joined into a *word* of 32
 * bits, and one operation multiplies two words part by part and adds up the products. For int8, and a summed
 * axis of 7, `int32(a) @ int32(b)` becomes
 *
 *     sum(pair_product(words of a[:, 0:6], words of b[0:6, :])) + sum(int32(a[:, 6:]) * int32(b[6:, :]))
 *
 * A word holds two parts of 16 bits or, on the widest machines, four bytes. The bytes of one factor must then
 * be unsigned and those of the other signed. If both have one sign, one factor is shifted by 128, and the sum
 * is corrected by 128 times the other's. */
#include "numpy/integer_products.h"

#include "ir/view.h"
#include "runtime/machine.h"

enum { SIGN_SHIFT = 128, MOST_EXACT_TERMS = INT32_MAX / (UINT8_MAX * UINT8_MAX) };

static bool holds_every(kerna_dtype wide, kerna_dtype narrow) {
    return !kn_is_float(narrow) && narrow != KERNA_BOOL && kn_lowest(wide) <= kn_lowest(narrow) &&
           kn_highest(wide) >= kn_highest(narrow);
}

/* The same values, without the casts that only widen them. A few levels of views and casts are usual. */
static const kn_tensor *unwidened(kn_builder *builder, const kn_tensor *x, int levels) {
    if (levels == 0) return x;
    if (x->is_view) {
        kn_view view = kn_view_open(builder, x);
        return kn_view_apply(&view, unwidened(builder, x->args[0], levels - 1));
    }
    bool widens = x->kind == KN_TENSOR_MAP && x->op == KN_OP_CAST && x->args[0]->rank == x->rank &&
                  holds_every(x->dtype, x->args[0]->dtype);
    return widens ? unwidened(builder, x->args[0], levels - 1) : x;
}

/* Some points of one axis */
typedef struct stretch {
    int axis;
    int64_t start, step, count;
} stretch;

/* A factor along a stretch. The axes along which it is only repeated get an extent of 1, so that what is
 * computed from it is computed once. */
static const kn_tensor *factor_along(kn_builder *builder, const kn_tensor *factor, stretch along) {
    uint64_t moving = kn_moving_axes(factor);
    kn_view view = kn_view_start(builder, factor);
    for (int axis = 0; axis < factor->rank; axis++) {
        if (axis == along.axis)
            kn_view_add_axis(&view, along.count, axis, along.step);
        else if (moving >> axis & 1)
            kn_view_keep_axis(&view, axis);
        else
            kn_view_add_new_axis(&view, 1);
    }
    view.map.subscripts[along.axis].start = along.start;
    return kn_view_finish(&view);
}

static const kn_tensor *with_number(kn_builder *builder, kn_op op, const kn_tensor *x, uint32_t bits) {
    return kn_tensor_binary(builder, op, x, kn_tensor_constant(builder, KERNA_INT32, bits));
}

/* `count` neighbours, from each point of the stretch on, in one integer. fuse/statements.c makes one load of
 * neighbours that lie side by side. */
static const kn_tensor *joined(kn_builder *builder, const kn_tensor *factor, stretch along, int count) {
    if (count == 1) return factor_along(builder, factor, along);
    kerna_dtype dtype = kn_dtype_of(KN_KIND_SIGNED, count * kn_size(factor->dtype));
    const kn_tensor *low = kn_tensor_cast(builder, joined(builder, factor, along, count / 2), dtype);
    along.start += count / 2;
    const kn_tensor *high = kn_tensor_cast(builder, joined(builder, factor, along, count / 2), dtype);
    return kn_tensor_binary(builder, KN_OP_JOIN_HALVES, low, high);
}

static const kn_tensor *pairs_of(kn_builder *builder, const kn_tensor *factor, stretch along) {
    const kn_tensor *both = joined(builder, factor, along, 2);
    if (kn_size(factor->dtype) == 2) return both;
    if (!kn_is_signed(factor->dtype)) both = kn_tensor_cast(builder, both, KERNA_UINT16);
    const kn_tensor *low = kn_tensor_cast(builder, kn_tensor_cast(builder, both, factor->dtype), KERNA_INT32);
    const kn_tensor *high =
        with_number(builder, KN_OP_RIGHT_SHIFT, kn_tensor_cast(builder, both, KERNA_INT32), 8);
    return kn_tensor_binary(builder, KN_OP_JOIN_HALVES, low, high);
}

static const kn_tensor *wrapping_sum(kn_builder *builder, const kn_tensor *terms, uint64_t axes) {
    axes &= ~kn_unit_axes(terms);
    return axes ? kn_tensor_reduce(builder, KN_REDUCE_SUM, KERNA_INT32, terms, axes) : terms;
}

typedef struct product {
    kn_builder *builder;
    const kn_tensor *factors[2];
    uint64_t axes;
    int axis; /* the one of those along which words are formed */
} product;

static const kn_tensor *in_words(const product *p, int factor, stretch along) {
    return kn_tensor_cast(p->builder, factor_along(p->builder, p->factors[factor], along), KERNA_INT32);
}

static const kn_tensor *sum_singly(const product *p, int64_t start) {
    stretch rest = {p->axis, start, 1, p->factors[0]->shape[p->axis] - start};
    return wrapping_sum(
        p->builder, kn_tensor_binary(p->builder, KN_OP_MULTIPLY, in_words(p, 0, rest), in_words(p, 1, rest)),
        p->axes);
}

static const kn_tensor *sum_by_pairs(const product *p, stretch words) {
    const kn_tensor *first = pairs_of(p->builder, p->factors[0], words),
                    *second = pairs_of(p->builder, p->factors[1], words);
    return wrapping_sum(p->builder, kn_tensor_binary(p->builder, KN_OP_PAIR_PRODUCT, first, second), p->axes);
}

/* Of factors with one sign, the smaller is shifted, since the other may then be read where it lies. */
static const kn_tensor *sum_by_quads(const product *p, stretch words) {
    const uint32_t sign_bits = 0x80808080;
    kn_builder *builder = p->builder;
    const kn_tensor *quads[] = {joined(builder, p->factors[0], words, 4),
                                joined(builder, p->factors[1], words, 4)};
    bool is_signed[] = {kn_is_signed(p->factors[0]->dtype), kn_is_signed(p->factors[1]->dtype)};
    bool needs_shift = is_signed[0] == is_signed[1];
    int shifted = kn_element_count(quads[1]) < kn_element_count(quads[0]);
    if (needs_shift) {
        quads[shifted] = with_number(builder, KN_OP_XOR, quads[shifted], sign_bits);
        is_signed[shifted] = !is_signed[shifted];
    }
    const kn_tensor *terms =
        kn_tensor_binary(builder, KN_OP_QUAD_PRODUCT, quads[is_signed[0]], quads[!is_signed[0]]);
    const kn_tensor *sum = wrapping_sum(builder, terms, p->axes);
    if (!needs_shift) return sum;
    const kn_tensor *others = in_words(p, !shifted, (stretch){p->axis, 0, 1, 4 * words.count});
    const kn_tensor *correction =
        with_number(builder, KN_OP_MULTIPLY, wrapping_sum(builder, others, p->axes), SIGN_SHIFT);
    return kn_tensor_binary(builder, is_signed[shifted] ? KN_OP_ADD : KN_OP_SUBTRACT, sum, correction);
}

static bool fits_half_word(const kn_tensor *factor) {
    return holds_every(KERNA_INT16, factor->dtype);
}

static bool has_byte_factors(const product *p) {
    return kn_size(p->factors[0]->dtype) == 1 && kn_size(p->factors[1]->dtype) == 1;
}

/* How many neighbours go into a word. */
static int parts_in_word(const kn_lowerer *lowerer, const product *p) {
    const kn_machine *machine = kn_machine_of(lowerer->request->target);
    const kn_thresholds *thresholds = lowerer->request->thresholds;
    if (!machine->multiplies_pairs || p->factors[0]->shape[p->axis] < thresholds->word_depth ||
        !fits_half_word(p->factors[0]) || !fits_half_word(p->factors[1]))
        return 1;
    return has_byte_factors(p) && machine->vector_bytes >= thresholds->quad_vector_bytes ? 4 : 2;
}

/* Whether the sum in 32 bits is the one that is asked for, as far as `dtype` keeps it. */
static bool suits_32_bits(const product *p, const kn_tensor *terms, kerna_dtype dtype) {
    if (kn_size(dtype) <= 4 && kn_size(dtype) <= kn_size(terms->dtype)) return true;
    return has_byte_factors(p) && kn_size(terms->dtype) >= 4 &&
           kn_count_along(terms, p->axes) <= MOST_EXACT_TERMS;
}

static int longest_axis(const kn_tensor *tensor, uint64_t axes) {
    int longest = __builtin_ctzll(axes);
    for (; axes; axes &= axes - 1) {
        int axis = __builtin_ctzll(axes);
        if (tensor->shape[axis] >= tensor->shape[longest]) longest = axis;
    }
    return longest;
}

const kn_tensor *kn_sum_integer_products(kn_lowerer *lowerer, const kn_tensor *terms, uint64_t axes,
                                         kerna_dtype dtype) {
    enum { LEVELS = 6 };
    kn_builder *builder = &lowerer->builder;
    if (kn_is_float(terms->dtype) || kn_is_float(dtype) || dtype == KERNA_BOOL ||
        !kn_are_product_terms(terms, axes) || terms->op != KN_OP_MULTIPLY || kn_element_count(terms) == 0 ||
        lowerer->request->sparse)
        return NULL;
    uint64_t long_axes = axes & ~kn_unit_axes(terms);
    if (long_axes & ~(kn_moving_axes(terms->args[0]) & kn_moving_axes(terms->args[1]))) return NULL;
    product p = {builder,
                 {unwidened(builder, terms->args[0], LEVELS), unwidened(builder, terms->args[1], LEVELS)},
                 axes,
                 longest_axis(terms, axes)};
    if (!suits_32_bits(&p, terms, dtype)) return NULL;

    int parts = parts_in_word(lowerer, &p);
    int64_t depth = terms->shape[p.axis];
    stretch words = {p.axis, 0, parts, depth / parts};
    const kn_tensor *sum = parts == 1   ? sum_singly(&p, 0)
                           : parts == 2 ? sum_by_pairs(&p, words)
                                        : sum_by_quads(&p, words);
    if (depth % parts) sum = kn_tensor_binary(builder, KN_OP_ADD, sum, sum_singly(&p, depth - depth % parts));
    /* The axes along which neither factor moves have been left out. */
    int64_t shape[KN_MAX_RANK];
    kn_reduced_shape(terms, axes, shape);
    return kn_tensor_broadcast(builder, kn_tensor_cast(builder, sum, dtype), shape, terms->rank);
}
