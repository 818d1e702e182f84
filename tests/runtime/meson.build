foreach name : ['cache', 'cpu', 'fork', 'overlap', 'pool', 'stream', 'threads']
  check_suites += [[name, files('test_' + name + '.c')]]
endforeach
