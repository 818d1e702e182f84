# All but main.c and fail.c, which the fuzzers replace.
command_sources = files(
  'arguments.c',
  'array.c',
  'bench.c',
  'element.c',
  'lines.c',
  'matrix_market_read.c',
  'matrix_market_write.c',
  'npy.c',
  'npy_header.c',
  'npz.c',
  'operand.c',
  'output_files.c',
  'run.c',
  'save.c',
  'scan.c',
  'scipy_npz.c',
  'session.c',
  'sparse.c',
  'spec.c',
  'spec_fill.c',
  'summary.c',
  'triplets.c',
)

kerna_command = executable(
  'kerna',
  'fail.c',
  'main.c',
  command_sources,
  dependencies: command_deps,
  kwargs: command_linking,
)
