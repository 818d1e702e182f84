sources = files(
  '__init__.py',
  'calls.py',
  'following.py',
  'hooks.py',
  'indices.py',
  'lazy.py',
  'numpy_calls.py',
  'operands.py',
  'operations.py',
  'running.py',
  'tape.py',
  'templates.py',
  'writes.py',
)
foreach source : sources
  import('fs').copyfile(source)
endforeach
