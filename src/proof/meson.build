library_sources += files(
  'accesses.c',
  'loops.c',
  'outputs.c',
  'proof.c',
  'races.c',
  'stagings.c',
  'versions.c',
)
