sources += files(
  'annotations.c',
  'compiland.c',
  'index.c',
  'lines.c',
  'msf.c',
  'pdb.c',
  'types.c',
)
