/* The IR: a program as primitive operations on tensors whose dtypes and shapes are known. It is made for one
 * call, and is all that the planner sees of a program.
 *
 * For float32 operands, `(x - row).sum(axis=1)` is
 *
 *     t0: float32[4, 3] = input 0
 *     t1: float32[3] = input 1
 *     t2: float32[4, 3] = t1[i1]               a READ that broadcasts
 *     t3: float32[4, 3] = subtract(t0, t2)     a MAP
 *     t4: float32[4, 1] = sum(t3) along i1     a REDUCE
 *     t5: float32[4] = t4[i0, 0]               a READ that drops an axis
 *
 * builder.h makes tensors, verify.h checks the rules that are stated here, and print.h shows them. */
#pragma once

#include "ir/index_map.h"
#include "ir/op.h"

typedef enum kn_tensor_kind {
    KN_TENSOR_INPUT,    /* the caller's array `index` */
    KN_TENSOR_SCALAR,   /* rank 0: slot `index` of the call's scalars, so its value is in no kernel */
    KN_TENSOR_CONSTANT, /* rank 0: `bits`, compiled in. For values that an operation needs or gains from. */
    KN_TENSOR_RANGE,    /* rank 1, int64: 0, 1, 2, ... */
    /* args[0], seen through `map`. Any further args are the map's indices, and have this shape. A READ whose
     * coordinates are all axes is a *view*, and any other is a *gather*. No view has a view as its source. */
    KN_TENSOR_READ,
    KN_TENSOR_RESHAPE, /* args[0]'s elements in C order, in another shape */
    /* `op` of args, each of which has this shape or rank 0. A cast to the same dtype asks for a copy. */
    KN_TENSOR_MAP,
    KN_TENSOR_REDUCE, /* `reduction` of args[0] along the axes in `reduced`, which stay with extent 1 */
    /* Each of args is written through its own one of `part_maps`. They lie one after another along an axis,
     * and so cover each element once. An empty tensor may be a join of nothing. */
    KN_TENSOR_JOIN,
    /* args[0], seen through `map`, whose subscripts each follow their own axis from some start. One that
     * leaves its axis has an edge rule. */
    KN_TENSOR_PAD,
    /* The running `reduction` of args[0] along the one axis in `reduced`: SUM, PROD, MIN or MAX, in its own
       dtype. */
    KN_TENSOR_SCAN,
    /* args[0], with each element of args[1] written through `map`, or combined by `reduction` with what is
     * there if it `accumulates`. Any further args are the map's indices, in the shape of args[1], and make it
     * a *scatter*: of values that meet, the last in C order wins. Without indices, no two values meet.
     *
     * A map that follows the tasks gives each task totals of its own, in the dtype of a sum's totals. A sum
     * of float64 then leaves its rounding errors one place further along the first axis. */
    KN_TENSOR_UPDATE,

    /* The rest occur only in programs that have sparse operands. */

    /* Rows or columns args[1] of the sparse args[0], which make the pattern `index`. No plan has one. */
    KN_TENSOR_SELECT,
    KN_TENSOR_TABLE, /* rank 1: `table`, an array that the host makes for a pattern */
    /* A REDUCE whose first axis has a result for each of the `segments`, from that one's entries. */
    KN_TENSOR_FOLD,
    /* int64: the entry in row args[1] and column args[2] of the kn_pattern args[0], or -1. The row must
     * exist. */
    KN_TENSOR_FIND
} kn_tensor_kind;

enum { KN_MAX_ARGUMENTS = 7, KN_MAX_JOINED = 4 /* parts of one JOIN */ };

/* Where a number comes from. One that has several origins counts as the last of them. Only a number from the
 * inputs can differ between calls that share a plan. */
typedef enum kn_origin { KN_FROM_TEXT, KN_FROM_SHAPES, KN_FROM_INPUTS } kn_origin;

/* How a sparse matrix's entries are grouped. A *segment* is a row, or a piece of a row that is too long for
 * one task. Each task takes some whole segments. */
typedef struct kn_segments {
    size_t pointers; /* the table of where each starts */
    kerna_dtype pointer_dtype;
    int64_t count, entries;
    int64_t longest; /* no segment has more entries */
    size_t tasks;    /* the table of each task's first segment and first entry, as int64 */
    int64_t task_count;
    int64_t task_segments, task_entries; /* no task has more */
} kn_segments;

typedef struct kn_host_table {
    size_t index; /* among the call's tables */
    /* If the host vouches for them: the least and greatest of its values. For a kn_pattern, these bound what
     * a FIND gives. */
    bool is_bounded;
    int64_t lowest, highest;
    int64_t rows; /* of a kn_pattern, which a FIND must stay within */
} kn_host_table;

/* Its element count, and that times 8, fit in an int64. A program may have millions, so it is packed. */
typedef struct kn_tensor {
    kn_tensor_kind kind : 4;
    kerna_dtype dtype : 5;
    unsigned rank : 6;
    unsigned arg_count : 3;
    kn_reduction reduction : 4;
    kn_origin origin : 2;   /* of a SCALAR */
    bool is_view : 1;       /* see KN_TENSOR_READ */
    bool accumulates : 1;   /* see KN_TENSOR_UPDATE */
    bool needs_segment : 1; /* an element's value depends on which segment it is in */
    /* For a gather: it is only a step towards another, which picks from it along one more axis. It may be far
     * larger than any value of the program, so it is never stored. */
    bool is_partial : 1;
    uint32_t id; /* its place in kn_lowered.tensors */
    const int64_t *shape;
    const int64_t *order; /* the strides that NumPy would give it, in any unit; see layout.h */
    const char *name;     /* the program's name for it, or NULL */
    /* If its first axis runs over a sparse matrix's entries. For a FOLD or UPDATE, those of its values. */
    const kn_segments *segments;
    union {
        size_t index;
        uint64_t bits;
        kn_op op;
        uint64_t reduced; /* one bit for each axis */
        const kn_index_map *map;
        const kn_index_map *part_maps;
        const kn_host_table *table;
    };
    const struct kn_tensor *args[];
} kn_tensor;

_Static_assert(KN_DTYPE_COUNT <= 1 << 5 && KN_MAX_RANK < 1 << 6 && KN_REDUCTION_COUNT <= 1 << 4,
               "kn_tensor's fields are wide enough");

/* How a call's scalars follow from its weak inputs; see numpy/scalars.h. */
typedef struct kn_scalars kn_scalars;

/* What a program's tensors and scalars stand for in its text. Only a plan that is described has this. */
typedef struct kn_provenance {
    const char *const *statements;   /* in order, as in "line 3: y = exp(x)" */
    const uint32_t *statement_of;    /* by the tensor's id: the first that needs it made */
    const char *const *scalar_names; /* by slot; NULL unless it follows from weak inputs */
} kn_provenance;

/* A whole program. Each tensor comes after its arguments, and some may be dead. An empty tensor is never an
 * argument of one that has elements. */
typedef struct kn_lowered {
    const kn_tensor *const *tensors;
    size_t tensor_count;
    const kn_tensor *const *outputs; /* rank 32 at most; any kind, and one may be listed twice */
    /* As the program means them: where one is sparse, `outputs` has only its stored values. */
    const kn_tensor *const *results;
    size_t output_count;
    size_t scalar_count;
    const uint64_t *scalar_values;   /* for the inputs at hand: each slot starts with a value of its dtype */
    const kn_scalars *scalars;       /* NULL if no weak input matters, and scalar_values serves every call */
    const kn_provenance *provenance; /* or NULL */
} kn_lowered;

/* Kinds */

static inline bool kn_is_gather(const kn_tensor *tensor) {
    return tensor->kind == KN_TENSOR_READ && !tensor->is_view;
}

/* The source of a view, or else the tensor itself. */
static inline const kn_tensor *kn_behind_view(const kn_tensor *tensor) {
    return tensor->is_view ? tensor->args[0] : tensor;
}

/* Whether it is a cast to its operand's own dtype. */
static inline bool kn_is_copy(const kn_tensor *tensor) {
    return tensor->kind == KN_TENSOR_MAP && tensor->op == KN_OP_CAST &&
           tensor->dtype == tensor->args[0]->dtype;
}

/* Where the indices of a READ or an UPDATE start among its arguments. */
static inline int kn_first_index(const kn_tensor *tensor) {
    return tensor->kind == KN_TENSOR_UPDATE ? 2 : 1;
}

/* Whether it is an UPDATE whose values go to places that only its axes give. */
static inline bool kn_is_assignment(const kn_tensor *tensor) {
    return tensor->kind == KN_TENSOR_UPDATE && kn_index_map_is_affine(*tensor->map);
}

/* Whether it is an UPDATE in which each task has totals of its own. */
static inline bool kn_has_private_totals(const kn_tensor *tensor) {
    return tensor->kind == KN_TENSOR_UPDATE && kn_index_map_uses(*tensor->map, KN_COORDINATE_TASK);
}

/* The segments that its own first axis runs over, or NULL. */
static inline const kn_segments *kn_entries_of(const kn_tensor *tensor) {
    return tensor->kind == KN_TENSOR_FOLD || tensor->kind == KN_TENSOR_UPDATE ? NULL : tensor->segments;
}

/* The axes that are longer than 1, apart from those along which a view repeats its source. */
uint64_t kn_moving_axes(const kn_tensor *tensor);
/* Whether a sum of these terms along some axes is a matrix product: they multiply two factors, each of which
 * is repeated along a kept axis of the other. */
bool kn_are_product_terms(const kn_tensor *terms, uint64_t summed_axes);
/* The long axes of a scatter's values that its map does not follow. Values that differ only along those may
 * meet. */
uint64_t kn_key_axes(const kn_tensor *values, kn_index_map map);
/* The axis along which a join's parts follow each other, or KN_NO_AXIS if it has fewer than two. */
int kn_joined_axis(const kn_tensor *join);
/* For each tensor, by its id: whether some output needs it. */
bool *kn_find_live_tensors(kn_arena *arena, const kn_lowered *lowered);

/* Shapes. A set of axes has one bit for each. */

static inline uint64_t kn_axis_bit(unsigned axis) {
    return (uint64_t)1 << axis;
}

static inline uint64_t kn_all_axes(const kn_tensor *tensor) {
    return kn_axis_bit(tensor->rank) - 1;
}

/* The axes whose extent is 1. */
uint64_t kn_unit_axes(const kn_tensor *tensor);
/* The product of the extents along `axes`. */
int64_t kn_count_along(const kn_tensor *tensor, uint64_t axes);

static inline int64_t kn_element_count(const kn_tensor *tensor) {
    int64_t count = 1;
    for (int axis = 0; axis < tensor->rank; axis++) count *= tensor->shape[axis];
    return count;
}

/* The tensor's shape, with an extent of 1 along `axes`. */
void kn_reduced_shape(const kn_tensor *tensor, uint64_t axes, int64_t *shape);

static inline bool kn_has_shape(const kn_tensor *tensor, const int64_t *shape, int rank) {
    if (tensor->rank != rank) return false;
    for (int axis = 0; tensor->shape != shape && axis < rank; axis++)
        if (tensor->shape[axis] != shape[axis]) return false;
    return true;
}

bool kn_broadcasts_to(const kn_tensor *tensor, const int64_t *shape, int rank);
