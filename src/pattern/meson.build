library_sources += files('canonical.c', 'check.c', 'derive.c', 'select.c', 'tasks.c', 'workshop.c')
