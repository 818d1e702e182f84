library_sources += files('tuning.c')
