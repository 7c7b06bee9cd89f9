sources += files(
  'arch.c',
  'arch_x86_64.c',
  'frame.c',
  'thread.c',
)
