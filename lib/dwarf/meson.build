sources += files(
  'debuginfo.c',
  'ranges.c',
  'sections.c',
)
