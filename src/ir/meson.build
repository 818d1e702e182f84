library_sources += files(
  'dtype.c',
  'layout.c',
  'number.c',
  'op.c',
  'tensor.c',
)
