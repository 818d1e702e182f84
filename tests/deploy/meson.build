check_suites += [['deploy_bundler', files('test_bundler.c')]]
executable('shipped', 'shipped.c', dependencies: [kerna_dep, m_dep])
