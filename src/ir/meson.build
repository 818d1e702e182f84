library_sources += files(
  'builder.c',
  'dtype.c',
  'index_map.c',
  'layout.c',
  'number.c',
  'op.c',
  'print.c',
  'sharing.c',
  'tensor.c',
  'value_range.c',
  'verify.c',
  'view.c',
)
