# The command again, with its own copy of the library. Its run path leads it to the package's code generator.
executable(
  'kerna',
  objects: kerna_command.extract_all_objects(recursive: false),
  dependencies: command_outside_deps,
  link_with: kerna_library.get_static_lib(),
  build_rpath: '$ORIGIN/..',
  install_rpath: '$ORIGIN/..',
  install: get_option('wheel'),
  install_dir: package_dir / 'bin',
  install_tag: 'python-runtime',
)
