sources += files(
  'debuginfo.c',
  'functions.c',
  'lines.c',
  'ranges.c',
  'reader.c',
  'sections.c',
  'split.c',
)
