sources = files(
  '__init__.py',
  'attempts.py',
  'outputs.py',
  'race.py',
  'report.py',
  'route.py',
  'strict.py',
  'subject.py',
)
foreach source : sources
  import('fs').copyfile(source)
endforeach
