library_sources += files('background.c', 'launch.c', 'shelf.c', 'store.c', 'trials.c', 'workload.c')

# The evaluator
library_sources += files(
  'block_access.c',
  'block_results.c',
  'block_shape.c',
  'block_steps.c',
  'block_terms.c',
  'evaluator.c',
  'grid.c',
  'routines.c',
  'workspace.c',
)
compact_sources += files('routine_code.c')
