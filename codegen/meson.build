# In the code generator these emit IR, and in the library they compute plain numbers.
maths_sources = files(
  'exponential.c',
  'hypot.c',
  'logaddexp.c',
  'logarithm.c',
  'maths.c',
  'power.c',
  'trigonometry.c',
)
library_sources += maths_sources + files('evaluate.c')

# Meson 1.0 does not know these versions' names, and a plain llvm-config is often too old.
llvm_names = ['llvm-config-19', 'llvm-config-22', 'llvm-config-21', 'llvm-config-20', 'llvm-config']
llvm_config = find_program(
  get_option('llvm_config') == '' ? llvm_names : get_option('llvm_config'),
  version: '>=19',
  required: get_option('jit'),
)
if not llvm_config.found()
  library_sources += files('../runtime/no_compiler.c')
  subdir_done()
endif

llvm_libdir = run_command(llvm_config, '--libdir', check: true).stdout().strip()
llvm_dep = declare_dependency(
  compile_args: '-isystem' + run_command(llvm_config, '--includedir', check: true).stdout().strip(),
  link_args: ['-L' + llvm_libdir] + run_command(llvm_config, '--link-shared', '--libs', check: true).stdout().split(),
)

# The module's own copy of what it shares with the library, so that it needs no symbol from there.
codegen_support = static_library(
  'kerna-codegen-support',
  files('../src/ir/dtype.c', '../src/ir/op.c', '../src/support/arena.c', '../src/support/error.c'),
  include_directories: internal_headers,
  pic: true,
)

# The version in its name keeps a library from opening another release's module.
codegen_name = 'kerna-codegen-' + meson.project_version()
codegen_module = shared_module(
  codegen_name,
  files(
    'avx512.c',
    'backend.c',
    'cast.c',
    'check.c',
    'exit.c',
    'flow.c',
    'integer.c',
    'ir.c',
    'kernel.c',
    'lanes.c',
    'link.c',
    'memory.c',
    'module.c',
    'outside.c',
    'poll.c',
    'real.c',
    'scaling.c',
  ),
  maths_sources,
  build_identity,
  c_args: '-DKN_EMITS_IR',
  dependencies: [llvm_dep, m_dep, dependency('threads')],
  include_directories: internal_headers,
  implicit_include_directories: false, # or link.h would hide the system's
  link_with: codegen_support,
  # exit.c must start before LLVM does.
  link_args: ['-Wl,--exclude-libs,ALL', '-Wl,-z,initfirst'],
  gnu_symbol_visibility: 'hidden',
  build_rpath: llvm_libdir,
  install_rpath: llvm_libdir,
  install: true,
  install_dir: get_option('libdir'),
  install_tag: 'runtime',
)

codegen_paths = configuration_data()
codegen_paths.set_quoted('KN_MODULE_FILE', 'lib' + codegen_name + '.so')
codegen_paths.set_quoted('KN_MODULE_INSTALL_DIR', get_option('prefix') / get_option('libdir'))
codegen_paths.set_quoted('KN_MODULE_BUILD_DIR', meson.current_build_dir())
codegen_paths.set_quoted('KN_BUILD_ROOT', meson.global_build_root())
codegen_paths.set_quoted('KN_LLVM_VERSION', llvm_config.version())
configure_file(output: 'paths.h', configuration: codegen_paths)

library_sources += files('../runtime/compiler.c')
library_deps += cc.find_library('dl', required: false)
