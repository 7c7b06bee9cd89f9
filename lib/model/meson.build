sources += files(
  'arch.c',
  'arch_arm64.c',
  'arch_i386.c',
  'arch_x86_64.c',
  'crash.c',
  'frame.c',
  'redact.c',
  'goroutine.c',
  'request.c',
  'rights.c',
  'snapshot.c',
  'thread.c',
)
