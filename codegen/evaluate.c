/* Runs the maths emitters on plain numbers, through host.h. */
#include "codegen/evaluate.h"

#include "codegen/host.h"

double kn_evaluate_maths(kn_target target, kn_op op, kerna_dtype dtype, double a, double b) {
    kn_value second = kn_ops[op].arity > 1 ? kn_of_dtype(dtype, b) : (kn_value){0};
    kn_ir host = {.machine = kn_machine_of(target)};
    return kn_emit_maths(&host, op, kn_of_dtype(dtype, a), second).real;
}
