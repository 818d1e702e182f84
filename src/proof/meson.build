library_sources += files(
  'accesses.c',
  'loops.c',
  'outputs.c',
  'proof.c',
  'stagings.c',
)
