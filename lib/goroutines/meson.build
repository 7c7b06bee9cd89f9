sources += files(
  'gather.c',
  'labels.c',
  'records.c',
  'runtime.c',
  'scan.c',
  'waits.c',
)
