sources += files(
  'arch.c',
  'arch_x86_64.c',
  'crash.c',
  'frame.c',
  'request.c',
  'snapshot.c',
  'thread.c',
)
