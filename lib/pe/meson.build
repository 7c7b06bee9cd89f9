sources += files(
  'epilogue.c',
  'file.c',
  'functions.c',
  'symbols.c',
  'unwind.c',
)
