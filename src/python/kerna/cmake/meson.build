foreach template : cmake_templates
  configure_file(
    input: template,
    output: '@BASENAME@',
    configuration: cmake_values + {'INCLUDEDIR': '../include', 'LIBDIR': '..'},
    install_dir: package_dir / 'cmake',
    kwargs: in_wheel,
  )
endforeach
