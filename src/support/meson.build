library_sources += files('arena.c', 'decimal.c', 'error.c', 'hash_table.c', 'map.c', 'printable.c', 'stack.c')
