library_sources += files(
  'describe.c',
  'known_forms.c',
  'plan.c',
)
