sources = files(
  '__init__.py',
  'guards.py',
  'membrane.py',
  'other_libraries.py',
  'prover.py',
  'purity.py',
  'replay.py',
  'results.py',
  'store.py',
)
foreach source : sources
  import('fs').copyfile(source)
endforeach
