foreach header : header_files
  import('fs').copyfile(header, install_dir: package_dir / 'include/kerna', kwargs: in_wheel)
endforeach
