library_sources += files('binding.c', 'form.c')

# These run only for a kernel that is compiled.
compact_sources += files(
  'access.c',
  'block_loops.c',
  'body.c',
  'cursor.c',
  'expand.c',
  'indexed.c',
  'lanes.c',
  'lookahead.c',
  'nest.c',
  'parameter_names.c',
  'point_loops.c',
  'polls.c',
  'prefetch.c',
  'reduction.c',
  'scans.c',
  'states.c',
  'streams.c',
  'writer.c',
)
