sources += files(
  'cfi.c',
  'go.c',
  'inspection.c',
  'windows.c',
)
