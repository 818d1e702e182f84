library_sources += files('canonical.c', 'check.c', 'derive.c', 'tasks.c', 'workshop.c')
