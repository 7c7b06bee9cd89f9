sources += files(
  'go.c',
  'pdb.c',
  'perf_map.c',
  'symbolize.c',
)
