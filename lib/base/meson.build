sources += files(
  'alloc.c',
  'arena.c',
  'buffer.c',
  'duration.c',
  'error.c',
  'escape.c',
  'intern.c',
  'io.c',
  'map.c',
  'parallel.c',
  'ranges.c',
)
