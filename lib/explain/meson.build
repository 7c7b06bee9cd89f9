sources += files(
  'calls.c',
  'deadlocks.c',
  'explain.c',
  'futex.c',
  'merge.c',
  'progress.c',
)
