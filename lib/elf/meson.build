sources += files(
  'compression.c',
  'image.c',
  'symbols.c',
)
