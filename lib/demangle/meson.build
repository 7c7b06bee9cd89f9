sources += files(
  'demangle.c',
)
