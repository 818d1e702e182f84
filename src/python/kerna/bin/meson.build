# The command again, on the package's own library.
executable(
  'kerna',
  objects: kerna_command.extract_all_objects(recursive: false),
  dependencies: command_outside_deps,
  link_with: package_library,
  install_rpath: '$ORIGIN/..',
  install_dir: package_dir / 'bin',
  kwargs: in_wheel,
)
