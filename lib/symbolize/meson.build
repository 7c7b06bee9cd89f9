sources += files(
  'go.c',
  'symbolize.c',
)
