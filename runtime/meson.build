openmp_dep = dependency('openmp')
library_sources += files('cache.c', 'cgroup.c', 'cpu.c', 'fault.c', 'fork.c', 'overlap.c', 'pattern.c', 'pool.c', 'stream.c', 'threads.c')
library_deps += [openmp_dep, dependency('threads')]
