sources += files(
  'demangle.c',
  'msvc.c',
)
