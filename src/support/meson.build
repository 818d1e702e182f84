library_sources += files('arena.c', 'decimal.c', 'error.c', 'map.c', 'stack.c')
