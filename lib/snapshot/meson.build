sources += files(
  'assemble.c',
  'capture.c',
  'child.c',
  'connection.c',
  'copied_memory.c',
  'crew.c',
  'dispatcher.c',
  'job.c',
  'local.c',
  'sandbox.c',
  'view.c',
  'worker.c',
)
