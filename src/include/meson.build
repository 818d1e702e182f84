header_files = files('kerna/deploy.h', 'kerna/dlpack.h', 'kerna/inspect.h', 'kerna/kerna.h')
install_headers(header_files, subdir: 'kerna')
