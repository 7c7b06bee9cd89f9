sources += files(
  'go.c',
  'perf_map.c',
  'symbolize.c',
  'windows.c',
)
