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
compact_sources += maths_sources + files('evaluate.c')

if not has_part['jit']
  subdir_done()
endif

llvm_libdir = run_command(llvm_config, '--libdir', check: true).stdout().strip()
if get_option('static_llvm')
  components = ['aarch64codegen', 'scalaropts', 'x86asmparser', 'x86codegen']
  llvm_query = ['--link-static', '--libs', '--system-libs'] + components
  # Only what the code generator reaches is kept, and the C++ library goes in with it.
  llvm_link_args = ['-Wl,--gc-sections', '-static-libstdc++', '-static-libgcc']
  llvm_link_args += cc.get_supported_link_arguments('-Wl,--icf=all')
  passes = files('passes_static.cpp')
else
  llvm_query = ['--link-shared', '--libs']
  llvm_link_args = []
  passes = files('passes.c')
endif
llvm_link_args += ['-L' + llvm_libdir] + run_command(llvm_config, llvm_query, check: true).stdout().split()
llvm_dep = declare_dependency(compile_args: '-isystem' + llvm_headers, link_args: llvm_link_args)

# The module's own copy of what it shares with the library, so that it needs no symbol from there.
codegen_support = static_library(
  'kerna-codegen-support',
  files('../src/ir/dtype.c', '../src/ir/number.c', '../src/ir/op.c', '../src/support/arena.c', '../src/support/error.c'),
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
  passes,
  build_identity,
  c_args: '-DKN_EMITS_IR',
  cpp_args: ['-std=c++17', '-fno-exceptions', '-fno-rtti'],
  dependencies: [llvm_dep, m_dep, dependency('threads')],
  include_directories: internal_headers,
  implicit_include_directories: false, # or link.h would hide the system's
  link_with: codegen_support,
  link_args: [
    # One symbol is exported, so that another LLVM in the process never meets this one.
    '-Wl,--version-script=' + meson.current_source_dir() / 'symbols.map',
    # exit.c must start before LLVM does.
    '-Wl,-z,initfirst',
    # Where a distribution binds all symbols at once, one that is missing stops the load, even if it is never used.
    get_option('b_lundef') ? '-Wl,--no-undefined' : [],
  ],
  link_depends: 'symbols.map',
  gnu_symbol_visibility: 'hidden',
  build_rpath: llvm_libdir,
  install_rpath: llvm_libdir,
  install: true,
  install_dir: get_option('libdir'),
  install_tag: 'runtime',
)
