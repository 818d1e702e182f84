library_sources += files('dtype.c', 'op.c')
