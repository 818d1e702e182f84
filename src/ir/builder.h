/* Makes tensors. Asked for one that it has made already, the builder returns that, so common subexpressions
 * are shared and equal tensors have equal addresses. Everything here raises if a limit is passed. */
#pragma once

#include "ir/number.h"
#include "ir/tensor.h"

/* Set the first three members, and zero the rest. */
typedef struct kn_builder {
    kn_arena *arena;   /* for the tensors */
    kn_arena *scratch; /* for what is needed only while they are being made */
    /* If set, it raises the error whose message is set, with the place in the program that is at fault. */
    void (*raise_in_place)(const struct kn_builder *builder, kerna_status status);
    KN_LIST(kn_tensor *) tensors;
    KN_LIST(uint64_t) slots; /* the values of the scalars */
    /* If `notes_statements` is set, each new tensor counts as made for the program's statement `statement`.
     */
    bool notes_statements;
    uint32_t statement;
    KN_LIST(uint32_t) statement_of; /* by id */
    /* How equal tensors are found; see sharing.c. */
    uint32_t *first_users; /* by id, with the capacity of `tensors` */
    struct kn_known_tensor *known;
    size_t known_count, known_capacity;
} kn_builder;

/* sharing.c */

/* Raises for a program that cannot be built. */
_Noreturn void kn_builder_reject(const kn_builder *builder, kerna_status status, const char *format, ...)
    KN_PRINTF(3);
/* Makes room for about this many tensors, so that the lists need not grow. */
void kn_builder_reserve(kn_builder *builder, size_t count);
/* Raises if no tensor can have this shape. */
void kn_builder_check_size(const kn_builder *builder, const int64_t *shape, int rank);
/* Any tensor, from a draft and its arguments. What the draft points to is copied, apart from its name and its
 * segments. A draft with no `order` is in C order. */
const kn_tensor *kn_tensor_new(kn_builder *builder, const kn_tensor *draft, const kn_tensor *const *args);
/* A SCALAR whose slot holds `bits` in this call. One that comes from the inputs may differ in the next call,
 * so it is always new. The others are shared by value. */
const kn_tensor *kn_tensor_scalar(kn_builder *builder, kerna_dtype dtype, uint64_t bits, kn_origin origin);
/* Gives a tensor a name, unless it has one. */
void kn_tensor_name(kn_builder *builder, const kn_tensor *tensor, const char *name);

/* Has the next tensors count as made for the same statement as this one, which they are to replace. */
static inline void kn_builder_stand_for(kn_builder *builder, const kn_tensor *tensor) {
    if (builder->notes_statements) builder->statement = builder->statement_of.items[tensor->id];
}

/* builder.c */

/* The tensors so far, as a program with these outputs. It is valid until another tensor is made. */
kn_lowered kn_builder_program(const kn_builder *builder, const kn_tensor *const *outputs, size_t count);

const kn_tensor *kn_tensor_input(kn_builder *builder, size_t index, const kerna_array *array,
                                 kerna_dtype dtype, const char *name);
const kn_tensor *kn_tensor_constant(kn_builder *builder, kerna_dtype dtype, uint64_t bits);
/* A constant, from a number that the dtype holds. */
const kn_tensor *kn_tensor_number(kn_builder *builder, kerna_dtype dtype, kn_number number);
/* An integer that follows from shapes. It gets a slot, so that kernels serve other shapes too. One above the
 * dtype's range becomes its greatest value. */
const kn_tensor *kn_tensor_integer(kn_builder *builder, kerna_dtype dtype, int64_t value);
const kn_tensor *kn_tensor_range(kn_builder *builder, int64_t length);
/* The shape has no elements. */
const kn_tensor *kn_tensor_empty(kn_builder *builder, kerna_dtype dtype, const int64_t *shape, int rank);

/* Broadcasts the arguments, whose shapes must allow it. */
const kn_tensor *kn_tensor_map(kn_builder *builder, kn_op op, kerna_dtype dtype,
                               const kn_tensor *const *args);
/* The same, for an operation whose result's dtype follows from its operands'. */
const kn_tensor *kn_tensor_apply(kn_builder *builder, kn_op op, const kn_tensor *const *args);
/* Returns the source itself if it has that dtype. */
const kn_tensor *kn_tensor_cast(kn_builder *builder, const kn_tensor *source, kerna_dtype dtype);
const kn_tensor *kn_tensor_reduce(kn_builder *builder, kn_reduction reduction, kerna_dtype dtype,
                                  const kn_tensor *source, uint64_t axes);
/* The parts have one dtype, and shapes that differ only along the axis, where none is empty. */
const kn_tensor *kn_tensor_join(kn_builder *builder, const kn_tensor *const *parts, size_t count, int axis);

/* Point i of the result is the source's element `start` + i, or what the edge rule makes of that. */
typedef struct kn_padding {
    int64_t start, extent;
    kn_edge edge;
} kn_padding;

/* The source has elements, and the extent is not 0. If no point leaves the source, the result is a view. */
const kn_tensor *kn_tensor_pad(kn_builder *builder, const kn_tensor *source, int axis, kn_padding padding);
/* The source holds integers, float32 or float64. */
const kn_tensor *kn_tensor_scan(kn_builder *builder, kn_reduction reduction, const kn_tensor *source,
                                int axis);

static inline const kn_tensor *kn_tensor_unary(kn_builder *builder, kn_op op, const kn_tensor *a) {
    return kn_tensor_apply(builder, op, (const kn_tensor *[3]){a});
}

static inline const kn_tensor *kn_tensor_binary(kn_builder *builder, kn_op op, const kn_tensor *a,
                                                const kn_tensor *b) {
    return kn_tensor_apply(builder, op, (const kn_tensor *[3]){a, b});
}

static inline const kn_tensor *kn_tensor_where(kn_builder *builder, const kn_tensor *condition,
                                               const kn_tensor *a, const kn_tensor *b) {
    return kn_tensor_apply(builder, KN_OP_WHERE, (const kn_tensor *[]){condition, a, b});
}
