install_headers('kerna/deploy.h', 'kerna/kerna.h', subdir: 'kerna')
