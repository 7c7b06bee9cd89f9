stackpeek = executable('stackpeek',
  'cli.c',
  'inspect.c',
  'main.c',
  'opened_file.c',
  'output_file.c',
  'snap.c',
  'symbolize.c',
  dependencies: core_dep, install: true)
