library_sources += files(
  'describe.c',
  'plan.c',
)
