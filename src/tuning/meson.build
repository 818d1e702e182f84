library_sources += files('settings.c', 'tactics.c', 'tuning.c')
