# In the code generator these emit IR, and in the library they compute plain numbers.
maths_sources = files(
  'exponential.c',
  'hypot.c',
  'logaddexp.c',
  'logarithm.c',
  'maths.c',
  'normal.c',
  'power.c',
  'trigonometry.c',
)
library_sources += maths_sources + files('evaluate.c')

if not llvm_config.found()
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
    'part_products.c',
  'poll.c',
    'real.c',
    'division.c',
    'reciprocal.c',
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
