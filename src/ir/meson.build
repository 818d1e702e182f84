library_sources += files(
  'builder.c',
  'dtype.c',
  'index_map.c',
  'layout.c',
  'number.c',
  'op.c',
  'sharing.c',
  'tensor.c',
  'view.c',
)
