library_sources += files('launch.c', 'shelf.c')
