build_identity = custom_target(
  output: 'identity.c',
  depfile: 'identity.d',
  command: ['sh', files('identify.sh'), meson.project_source_root(), '@OUTPUT@', '@DEPFILE@'],
)

library_sources += build_identity
library_sources += files(
  'bundle.c',
  'cache.c',
  'cgroup.c',
  'cpu.c',
  'crew.c',
  'disk.c',
  'fault.c',
  'files.c',
  'fork.c',
  'functions.c',
  'image.c',
  'interrupt.c',
  'openmp.c',
  'overlap.c',
  'pattern.c',
  'perf.c',
  'pool.c',
  'stream.c',
  'threads.c',
  'x86.c',
)
library_deps += [openmp_dep, dependency('sleef'), dependency('threads')]
