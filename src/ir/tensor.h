/* A program lowered for one call: primitive operations on tensors whose dtypes and shapes are known.
 * This is all that the planner sees of a program. */
#pragma once

#include "ir/op.h"
#include "runtime/abi.h"
#include "support/arena.h"

/* A matrix product adds an axis to its operands'. */
enum { KN_MAX_RANK = KERNA_MAX_RANK + 1 };

typedef enum kn_tensor_kind {
    KN_TENSOR_INPUT,  /* the caller's array `index` */
    KN_TENSOR_SCALAR, /* rank 0: slot `index` of the call's scalars, so its value is no part of any kernel */
    KN_TENSOR_CONSTANT, /* rank 0: `bits`, compiled in. For values that an operation needs or gains from. */
    KN_TENSOR_RANGE,    /* rank 1, int64: 0, 1, 2, ... */
    KN_TENSOR_VIEW,     /* args[0], which is never itself a view, seen through `view` */
    KN_TENSOR_RESHAPE,  /* args[0]'s elements in C order, in another shape */
    /* `op` of args, each of which has this shape or rank 0. A cast to the same dtype asks for a copy. */
    KN_TENSOR_MAP,
    KN_TENSOR_REDUCE, /* `reduction` of args[0] along the axes in `reduced`, which stay with extent 1 */
    KN_TENSOR_JOIN,   /* args, one after another along `axis`. An empty one may have none. */
    KN_TENSOR_GATHER, /* args[0] at `picks`; any further args are indices in range, of this shape */
    /* Rows or columns args[1] of the sparse args[0], which make the pattern `index`. No plan has one. */
    KN_TENSOR_SELECT,
    /* The rest come from rewriting programs that have sparse operands. */
    KN_TENSOR_TABLE, /* rank 1: the call's table `index` */
    /* A REDUCE whose first axis has a result for each of the `segments`, from that one's entries. */
    KN_TENSOR_FOLD,
    /* args[0], with each value of args[3] put at `picks`, or combined with what is there if it `accumulates`.
     * args[1] and args[2] are indices. A sum of float64 leaves its rounding errors one place further along
     * the first axis. */
    KN_TENSOR_SCATTER,
    KN_TENSOR_FIND /* int64: the entry in row args[1] and column args[2] of the kn_pattern args[0], or -1 */
} kn_tensor_kind;

/* The entries of a sparse matrix, in runs that each lie within one row, and how tasks share the runs. */
typedef struct kn_segments {
    size_t pointers; /* the table of where each starts */
    kerna_dtype pointer_dtype;
    int64_t count, entries;
    int64_t longest; /* at most */
    size_t tasks;    /* the table of each task's first segment and first entry, as int64 */
    int64_t task_count;
    int64_t task_segments, task_entries; /* at most */
} kn_segments;

enum { KN_FROM_SEGMENT = -1, KN_FROM_TASK = -2, KN_FROM_FIRST_INDEX = -3, KN_FROM_SECOND_INDEX = -4 };

/* A place along an axis: start + step * a number that `from` names, by the list above or as an axis. */
typedef struct kn_pick {
    int64_t start, step;
    int from;
} kn_pick;

/* An index i along a view's axis moves i * step along the source's `axis`. A broadcast or new axis has step
 * 0. No two axes with a step share a source axis. */
typedef struct kn_view_axis {
    int axis;
    int64_t step;
} kn_view_axis;

typedef struct kn_view {
    const kn_view_axis *axes; /* one for each axis of the view */
    const int64_t *start;     /* one for each axis of the source */
} kn_view;

/* Its element count, and that times 8, fit in an int64. */
typedef struct kn_tensor {
    kn_tensor_kind kind;
    kerna_dtype dtype;
    int rank;
    int arg_count;
    size_t id; /* its place in kn_lowered.tensors */
    const int64_t *shape;
    const struct kn_tensor *args[4];
    /* If its first axis runs over a sparse matrix's entries. For a FOLD or SCATTER, those of its values. */
    const kn_segments *segments;
    bool needs_segment; /* an element's value depends on which segment it is in */
    bool is_literal;    /* for a SCALAR: the text gives its value */
    bool accumulates;
    /* For a GATHER: it is only a step towards another, which picks from it along one more axis. It may be far
     * larger than any value of the program, so it is never stored. */
    bool is_partial;
    const char *name; /* the program's name for it, or NULL */
    union {
        size_t index;
        uint64_t bits;
        int axis;
        kn_view view;
        kn_op op;
        struct {
            kn_reduction reduction;
            uint64_t reduced;
            const kn_pick *picks; /* for each axis of args[0] */
        };
    };
    const int64_t
        *order; /* the strides that NumPy would give it, in any unit: what results' layouts follow */
} kn_tensor;

/* How a call's scalars follow from its weak inputs, and what the lowering assumed about their values. */
typedef struct kn_scalars kn_scalars;

/* Each tensor comes after its arguments, and some may be dead. An empty tensor is never an argument of one
 * that has elements. */
typedef struct kn_lowered {
    const kn_tensor *const *tensors;
    size_t tensor_count;
    const kn_tensor *const *outputs; /* rank 32 at most; any kind, and one may be listed twice */
    /* As the program means them: where one is sparse, `outputs` has only its stored values. */
    const kn_tensor *const *results;
    size_t scalar_count;
    const uint64_t *scalar_values; /* for the inputs at hand: each slot starts with a value of its dtype */
    const kn_scalars *scalars;     /* NULL if no weak input matters, and scalar_values serves every call */
} kn_lowered;

typedef struct kn_graph kn_graph;

typedef struct kn_lowering {
    const kn_graph *graph;
    /* Checked already, and with strides. A byte-swapped operand is an INPUT or output of unsigned integers,
     * behind a BYTESWAP. */
    const kerna_array *inputs;
    /* One for each output. Unless its dtype is KERNA_DTYPE_NONE, the result must have its shape and is cast
     * to its dtype, by NumPy's same_kind rule. */
    const kerna_array *outputs;
    /* Equal tensors are one, unless this is set: then what is shared follows from the text alone, and never
     * from extents or values that happen to be equal. */
    bool general;
    kn_arena *arena;                   /* for the tensors */
    kn_arena *lasting;                 /* for scalar_values and scalars, which outlive them and the graph */
    struct kn_sparse_lowering *sparse; /* if any input is sparse */
    kn_target target;                  /* whose maths functions weak numbers follow */
} kn_lowering;

/* Infers types and shapes, in time linear in the program. Raises with the line and column of the fault. */
kn_lowered kn_lower(const kn_lowering *request);

/* Dense byte strides for a new array that holds `tensor` in NumPy's axis order. */
void kn_dense_strides(const kn_tensor *tensor, int64_t *strides);

/* The bytes that kn_scalars_evaluate needs: the slots come first, and its own working space follows. */
size_t kn_scalars_bytes(const kn_scalars *scalars);
/* Fills the slots for another call, where inputs[i] points to input i's data. Allocates nothing. Returns
 * false if the lowering does not hold for these values, because one shapes a result or is at fault: lowering
 * again then gives the right tensors, or the error. `slots` is aligned to 16 bytes. */
bool kn_scalars_evaluate(const kn_scalars *scalars, const void *const *inputs, uint64_t *slots);
