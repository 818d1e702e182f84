install_headers('kerna/deploy.h', 'kerna/dlpack.h', 'kerna/kerna.h', subdir: 'kerna')
