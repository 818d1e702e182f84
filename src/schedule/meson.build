library_sources += files(
  'blocks.c',
  'loops.c',
  'memory.c',
  'prefetches.c',
  'reads.c',
  'segments.c',
  'tiles.c',
  'totals.c',
  'vectors.c',
  'writes.c',
)
