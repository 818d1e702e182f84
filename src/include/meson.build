install_headers('kerna/deploy.h', 'kerna/dlpack.h', 'kerna/inspect.h', 'kerna/kerna.h', subdir: 'kerna')
