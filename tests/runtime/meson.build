foreach name : ['cache', 'cpu', 'fork', 'overlap', 'pool', 'stalls', 'stream', 'threads']
  check_suites += [[name, files('test_' + name + '.c')]]
endforeach
