sources += files(
  'bounds.c',
  'call_site.c',
  'debuginfo.c',
  'functions.c',
  'lines.c',
  'location.c',
  'reader.c',
  'sections.c',
  'split.c',
  'types.c',
  'value_text.c',
  'variables.c',
)
