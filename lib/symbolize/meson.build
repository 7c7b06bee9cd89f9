sources += files(
  'symbolize.c',
)
