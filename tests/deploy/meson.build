check_suites += [['deploy_bundler', files('test_bundler.c')], ['deploy_manifests', files('test_manifests.c')]]
executable('shipped', 'shipped.c', dependencies: [kerna_dep, m_dep])
