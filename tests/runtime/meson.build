foreach name : ['cache', 'cpu', 'overlap', 'pool', 'stream', 'threads']
  check_suites += [[name, files('test_' + name + '.c')]]
endforeach
