library_sources += files(
  'aliases.c',
  'builder.c',
  'call.c',
  'compile.c',
  'context.c',
  'launch.c',
  'operands.c',
  'program.c',
  'recent.c',
  'run.c',
  'sparse.c',
  'sparse_outputs.c',
)
