codegen_helpers = files('kernels.c', 'reference.c')
check_suites += [
  ['codegen_nodes', files('nodes.c') + codegen_helpers],
  ['codegen_ops', files('ops.c') + codegen_helpers],
  ['codegen_folding', files('folding.c', 'reference.c')],
  ['codegen_maths', files('maths.c') + codegen_helpers],
]
