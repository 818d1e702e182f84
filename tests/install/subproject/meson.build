# A user's project. CI adds examples/first.c, and a copy of Kerna as subprojects/kerna.
project('first', 'c')

executable('first', 'first.c', dependencies: dependency('kerna', fallback: 'kerna'), install: true)
