sources += files(
  'calls.c',
  'deadlocks.c',
  'evidence.c',
  'explain.c',
  'futex.c',
  'merge.c',
  'progress.c',
)
