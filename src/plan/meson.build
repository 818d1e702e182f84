library_sources += files('known_forms.c', 'plan.c')
compact_sources += files('describe.c')
