# The library, from the sources that the folders have listed.
library_args += '-DKERNA_VERSION="@0@"'.format(meson.project_version())

# Tests link this to reach the library's insides.
internal_library = static_library(
  'kerna-internal',
  library_sources,
  objects: library_objects,
  c_args: library_args,
  dependencies: library_deps,
  include_directories: internal_headers,
  gnu_symbol_visibility: 'hidden',
  pic: true,
)
internal_dep = declare_dependency(
  link_with: internal_library,
  dependencies: library_deps,
  include_directories: internal_headers,
)

kerna_library = both_libraries(
  'kerna',
  objects: internal_library.extract_all_objects(recursive: true),
  dependencies: library_deps,
  version: meson.project_version(),
  # Unloading would unmap OpenMP under its idle threads.
  link_args: '-Wl,-z,nodelete',
  # Whoever builds just one program that uses the library needs the code generator too.
  link_depends: get_variable('codegen_module', []),
  install: true,
)
kerna_dep = declare_dependency(
  link_with: get_option('default_library') == 'static' ? kerna_library.get_static_lib() : kerna_library,
  include_directories: public_headers,
)
meson.override_dependency('kerna', kerna_dep)

subdir('include')
import('pkgconfig').generate(kerna_library, description: 'A JIT-specializing generator of array kernels')
