# The library, from the sources that the folders have listed.
library_args += '-DKERNA_VERSION="@0@"'.format(meson.project_version())

compiling = {
  'c_args': library_args,
  'dependencies': library_deps,
  'include_directories': internal_headers,
  'gnu_symbol_visibility': 'hidden',
}
library_objects += static_library(
  'kerna-compact',
  compact_sources,
  override_options: get_option('optimization') in ['2', '3'] ? ['optimization=s'] : [],
  pic: true,
  kwargs: compiling,
).extract_all_objects(recursive: false)
bare_library = static_library('kerna-bare', library_sources, objects: library_objects, pic: true, kwargs: compiling)

# The evaluator's routines, which the rest of the library compiles here. execute/built_in.h says why.
built_in = files('execute/no_built_in.c')
if is_variable('codegen_module') and meson.can_run_host_binaries()
  built_in = custom_target(
    output: 'built_in.c',
    command: executable('write-built-in', 'execute/write_built_in.c', link_with: bare_library, kwargs: compiling),
    capture: true,
    depends: codegen_module,
    # A sanitizer would report what LLVM never frees, and what it cannot see of OpenMP.
    env: {'ASAN_OPTIONS': 'detect_leaks=0', 'TSAN_OPTIONS': 'report_bugs=0'},
  )
endif

# Tests link this to reach the library's insides.
internal_library = static_library(
  'kerna-internal',
  built_in,
  objects: bare_library.extract_all_objects(recursive: true),
  pic: true,
  kwargs: compiling,
)
internal_dep = declare_dependency(
  link_with: internal_library,
  dependencies: library_deps,
  include_directories: internal_headers,
)

library_linking = {
  'objects': internal_library.extract_all_objects(recursive: true),
  'dependencies': library_deps,
  # Unloading would unmap OpenMP under its idle threads.
  'link_args': ['-Wl,-z,nodelete', '-Wl,--version-script=' + meson.current_source_dir() / 'symbols.map'],
  # Whoever builds just one program that uses the library needs the code generator too.
  'link_depends': [files('symbols.map'), get_variable('codegen_module', [])],
}
soversion = '0'
kerna_library = both_libraries(
  'kerna',
  version: meson.project_version(),
  soversion: soversion,
  install: true,
  kwargs: library_linking,
)
kerna_dep = declare_dependency(
  link_with: get_option('default_library') == 'static' ? kerna_library.get_static_lib() : kerna_library,
  include_directories: public_headers,
)
meson.override_dependency('kerna', kerna_dep)

subdir('include')
import('pkgconfig').generate(kerna_library, description: 'A JIT-specializing generator of array kernels')
