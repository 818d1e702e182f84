/* Checks the rules of tensor.h between passes. The planner relies on them, and so does its proof that kernels
 * stay inside their operands: it takes each index's count on trust, and the counts are proved here. */
#pragma once

#include "ir/tensor.h"

/* The pass that has just run */
typedef struct kn_pass {
    const char *name;       /* such as "lowering" */
    bool leaves_selections; /* a later pass is still to rewrite the sparse tensors */
} kn_pass;

/* Checks the tensors that the outputs need, in time linear in the program. A broken rule is a bug in Kerna,
 * and raises KERNA_ERROR_COMPILE with the pass, the tensor and the rule. */
void kn_verify_tensors(kn_arena *scratch, const kn_lowered *lowered, kn_pass pass);
