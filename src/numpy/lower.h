/* Lowering turns a graph and the descriptions of its operands into the IR of ir/tensor.h. It infers each
 * value's type and shape, and spells out each of NumPy's functions in primitive operations. */
#pragma once

#include "ir/tensor.h"
#include "rewrite/sparse/patterns.h"
#include "syntax/graph.h"
#include "tuning/thresholds.h"

typedef struct kn_lowering {
    const kn_graph *graph;
    /* Checked already, and with strides. A byte-swapped operand is an INPUT or output of unsigned integers,
     * behind a BYTESWAP. */
    const kerna_array *inputs;
    /* One for each output. Unless its dtype is KERNA_DTYPE_NONE, the result must have its shape and is cast
     * to its dtype, by NumPy's same_kind rule. */
    const kerna_array *outputs;
    kn_arena *arena;            /* for the tensors */
    kn_arena *lasting;          /* for scalar_values and scalars, which outlive them and the graph */
    kn_sparse_lowering *sparse; /* if any input is sparse */
    kn_target target;           /* a maths function of weak numbers gives what this target's kernels do */
    kn_arena *scratch;          /* may be emptied once kn_lower returns. If it is NULL, `arena` serves. */
    const kn_thresholds *thresholds;
    bool keeps_provenance; /* which only a plan that is described needs */
} kn_lowering;

/* Takes time linear in the program. Raises with the line and column of the fault. */
kn_lowered kn_lower(const kn_lowering *request);
