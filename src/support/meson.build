library_sources += files('arena.c', 'decimal.c', 'error.c', 'map.c', 'printable.c', 'stack.c')
