build_identity = custom_target(
  output: 'identity.c',
  depfile: 'identity.d',
  command: ['sh', files('identify.sh'), meson.project_source_root(), '@OUTPUT@', '@DEPFILE@'],
)

library_sources += build_identity
library_sources += files(
  'bundle.c',
  'cache.c',
  'cpu.c',
  'crew.c',
  'disk.c',
  'fault.c',
  'files.c',
  'fork.c',
  'functions.c',
  'image.c',
  'interrupt.c',
  'logger.c',
  'openmp.c',
  'overlap.c',
  'pattern.c',
  'pool.c',
  'sort.c',
  'stalls.c',
  'threads.c',
)
compact_sources += files('cgroup.c', 'logaddexp.c', 'perf.c', 'x86.c')
library_deps += [openmp_dep, sleef_dep, dependency('threads'), cc.find_library('dl', required: false)]
configure_file(output: 'sleef_version.h', configuration: {'KN_SLEEF_MAJOR': sleef_dep.version().split('.')[0]})

vector_flags = {'16': []}
if host_machine.cpu_family() == 'x86_64'
  vector_flags += {'32': ['-mavx2'], '64': ['-mavx512f']}
endif
foreach bytes, flags : vector_flags
  library_objects += static_library(
    'kerna-vectors-' + bytes,
    'stream.c',
    'vector_call.c',
    c_args: flags + [
      '-DKN_VECTOR_BYTES=' + bytes,
      '-DKN_STREAM_WRITER=kn_stream_in_@0@_bytes'.format(bytes),
      '-DKN_VECTOR_CALLER=kn_call_on_@0@_bytes'.format(bytes),
    ],
    include_directories: internal_headers,
    gnu_symbol_visibility: 'hidden',
    pic: true,
  ).extract_all_objects(recursive: false)
endforeach

# The way to the code generator
if not has_part['jit']
  library_sources += files('no_compiler.c')
  subdir_done()
endif

# The version in its name keeps a library from opening another release's module.
codegen_name = 'kerna-codegen-' + meson.project_version()
module_paths = configuration_data()
module_paths.set_quoted('KN_MODULE_FILE', 'lib' + codegen_name + '.so')
module_paths.set_quoted('KN_MODULE_INSTALL_DIR', get_option('prefix') / get_option('libdir'))
module_paths.set_quoted('KN_MODULE_BUILD_DIR', meson.project_build_root() / 'codegen')
module_paths.set_quoted('KN_BUILD_ROOT', meson.global_build_root())
module_paths.set_quoted('KN_LLVM_VERSION', llvm_config.version())
configure_file(output: 'module_paths.h', configuration: module_paths)

library_sources += files('compiler.c')
