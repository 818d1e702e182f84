check_suites += [['deploy_bundler', files('test_bundler.c')], ['deploy_manifests', files('test_manifests.c')]]
check_suites += [['deploy_lines', api_support + files('test_lines.c')]]
executable('shipped', 'shipped.c', dependencies: [kerna_dep, m_dep])
