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

vector_flags = {'16': []}
if host_machine.cpu_family() == 'x86_64'
  vector_flags += {'32': ['-mavx2'], '64': ['-mavx512f']}
endif
foreach bytes, flags : vector_flags
  library_objects += static_library(
    'kerna-vector-call-' + bytes,
    'vector_call.c',
    c_args: flags + ['-DKN_VECTOR_BYTES=' + bytes, '-DKN_VECTOR_CALLER=kn_call_on_@0@_bytes'.format(bytes)],
    include_directories: internal_headers,
    gnu_symbol_visibility: 'hidden',
    pic: true,
  ).extract_all_objects(recursive: false)
endforeach
