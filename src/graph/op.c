#include "graph/op.h"

#define INFO(id, ...) {__VA_ARGS__},
const kn_op_info kn_ops[KN_OP_COUNT] = {KN_OP_TABLE(INFO)};

const char *const kn_reduction_names[KN_REDUCTION_COUNT] = {"sum", "prod", "min",    "max",
                                                            "any", "all",  "argmin", "argmax"};
