# This folder of the build holds the whole package, so PYTHONPATH=BUILD/src/python imports it.
# A wheel takes the files that are tagged python-runtime, and no others.
package_dir = python.get_install_dir() / 'kerna'
in_wheel = {'install': get_option('wheel'), 'install_tag': 'python-runtime'}

python.extension_module(
  '_core',
  extension_sources,
  dependencies: extension_deps,
  include_directories: public_headers,
  link_with: kerna_library.get_static_lib(),
  # Private symbols, so that another copy of Kerna in the process stays apart from this one.
  # Never unloaded, since OpenMP's idle threads would lose their code.
  link_args: ['-Wl,--exclude-libs,ALL', '-Wl,-z,nodelete'],
  subdir: 'kerna',
  kwargs: in_wheel,
)

foreach name : package_files
  import('fs').copyfile(name)
endforeach
if get_option('wheel')
  python.install_sources(package_files, subdir: 'kerna', install_tag: 'python-runtime')
endif

# Each folder copies its own files, since a copy lands in the folder of the script that asks for it.
foreach folder : ['_bytecode', '_deferred', '_replay', '_tiers', '_tracing', 'torch']
  subdir(folder)
  if get_option('wheel')
    python.install_sources(sources, subdir: 'kerna' / folder, install_tag: 'python-runtime')
  endif
endforeach

# Each copy of the library looks for the code generator beside the file that holds it.
if is_variable('codegen_module')
  custom_target(
    'codegen-for-python',
    input: codegen_module,
    output: '@PLAINNAME@',
    command: ['cp', '--remove-destination', '@INPUT@', '@OUTPUT@'],
    build_by_default: true,
    install_dir: package_dir,
    kwargs: in_wheel,
  )
endif

# For C extensions: the library, its headers, and a package for CMake. A wheel holds no links, so the name that
# -lkerna looks for is a script that sends the linker on.
package_library = shared_library(
  'libkerna',  # so that the target 'kerna' means only the main one
  name_prefix: '',
  name_suffix: 'so.' + soversion,
  install_dir: package_dir,
  kwargs: library_linking + in_wheel,
)
configure_file(
  input: 'libkerna.so.in',
  output: '@BASENAME@',
  configuration: cmake_values,
  install_dir: package_dir,
  kwargs: in_wheel,
)
subdir('include/kerna')
subdir('cmake')

if is_variable('kerna_command')
  subdir('bin')
endif

# The entry point goes beside the package, so that running it imports nothing of Kerna.
if get_option('wheel') and is_variable('kerna_command')
  install_data(
    '_command.py',
    rename: '_kerna_command.py',
    install_dir: python.get_install_dir(),
    install_tag: 'python-runtime',
  )
endif
