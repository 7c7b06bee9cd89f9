sources += files(
  'alloc.c',
  'arena.c',
  'buffer.c',
  'error.c',
  'escape.c',
  'intern.c',
  'io.c',
  'map.c',
  'parallel.c',
)
