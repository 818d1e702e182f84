library_sources += files(
  'axes.c',
  'in_place.c',
  'kernels.c',
  'merge.c',
  'panels.c',
  'phases.c',
  'roots.c',
  'split.c',
  'stage.c',
  'statements.c',
  'temporaries.c',
)
