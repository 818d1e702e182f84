sources = files(
  '__init__.py',
  'assembly.py',
  'hooks.py',
  'liveness.py',
  'loops.py',
  'opcodes.py',
  'rewriting.py',
)
foreach source : sources
  import('fs').copyfile(source)
endforeach
