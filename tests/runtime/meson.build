foreach name : ['cache', 'cpu', 'overlap', 'pool', 'threads']
  check_suites += [[name, files('test_' + name + '.c')]]
endforeach
