sources += files(
  'alloc.c',
  'arena.c',
  'buffer.c',
  'error.c',
  'intern.c',
  'map.c',
  'parallel.c',
)
