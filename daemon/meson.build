stackpeekd = executable('stackpeekd',
  'access.c',
  'client.c',
  'listener.c',
  'main.c',
  dependencies: core_dep, install: true)
