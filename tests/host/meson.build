if not is_variable('codegen_module')
  subdir_done()
endif

host_support = api_support + files('host.c', 'work.c')
foreach name : ['background', 'fork', 'interrupt', 'log', 'openmp', 'perf', 'services', 'sharing', 'stack', 'state']
  check_suites += [['host_' + name, host_support + files('test_' + name + '.c')]]
endforeach

llvm_path = configure_file(
  output: 'llvm_path.h',
  configuration: {
    'IS_LLVM_STATIC': get_option('static_llvm').to_int(),
    'LLVM_PATH': '"@0@"'.format(run_command(llvm_config, '--link-shared', '--libfiles', check: true).stdout().strip()),
  },
)
check_suites += [['host_exit', [host_support, files('test_exit.c'), llvm_path]]]

library_path = custom_target(
  output: 'library_path.h',
  command: ['echo', '#define KERNA_LIBRARY_PATH "@0@"'.format(kerna_library.get_shared_lib().full_path())],
  capture: true,
  depends: kerna_library.get_shared_lib(),
)
check_suites += [['host_late_load', [files('test_late_load.c'), library_path]]]

# Copies of the library and the code generator that allocate through faults.c. A partial link wraps only
# Kerna's own calls, and not those of Check or of the test.
allocating = [
  '__getdelim', 'asprintf', 'calloc', 'dlopen', 'fdopendir', 'fopen64', 'free', 'getline', 'malloc', 'mmap64',
  'mprotect', 'munmap', 'newlocale', 'realloc', 'strdup', 'strndup', 'u8_normalize',
]
wrap_allocating = '-Wl,--wrap=' + ',--wrap='.join(allocating)
faults = static_library(
  'faults',
  'faults.c',
  c_args: '-DWRAPPED_MODULE="@0@"'.format(meson.current_build_dir() / 'libwrapped-codegen.so'),
  gnu_symbol_visibility: 'hidden',
  include_directories: internal_headers,
  pic: true,
)
wrapped_module = shared_module(
  'wrapped-codegen',
  objects: codegen_module.extract_all_objects(recursive: false),
  dependencies: [llvm_dep, library_deps],
  link_with: [codegen_support, faults],
  link_args: wrap_allocating,
  build_rpath: llvm_libdir,
)
wrapped_library = custom_target(
  input: [internal_library, faults],
  output: 'wrapped-library.o',
  command: [cc.cmd_array(), '-r', '-nostdlib', wrap_allocating, '-Wl,--whole-archive', '@INPUT@', '-o', '@OUTPUT@'],
  depends: wrapped_module,
)
# A static LLVM's own allocations would be wrapped too, and it keeps some of them for good.
if not get_option('static_llvm')
  check_suites += [['host_allocation', [host_support, files('test_allocation.c'), wrapped_library]]]
endif

benchmark(
  'soak',
  executable('soak', 'soak.c', 'work.c', dependencies: kerna_dep, include_directories: internal_headers),
  env: {'OMP_WAIT_POLICY': 'passive'},
  timeout: 3600,
  verbose: true,
)
