# The files that find_package(kerna) reads. They hold only relative paths, so the prefix can move.
cmake_templates = files('kernaConfig.cmake.in', 'kernaConfigVersion.cmake.in')
cmake_values = {'VERSION': meson.project_version(), 'SONAME': 'libkerna.so.' + soversion}

cmake_dir = get_option('prefix') / get_option('libdir') / 'cmake/kerna'
includedir_from_cmake_dir = run_command(path_from, cmake_dir, get_option('prefix') / get_option('includedir'), check: true)
foreach template : cmake_templates
  configure_file(
    input: template,
    output: '@BASENAME@',
    configuration: cmake_values + {'INCLUDEDIR': includedir_from_cmake_dir.stdout().strip(), 'LIBDIR': '../..'},
    install_dir: get_option('libdir') / 'cmake/kerna',
    install_tag: 'devel',
  )
endforeach
