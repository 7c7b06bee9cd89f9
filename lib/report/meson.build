sources += files(
  'crash.c',
  'fold.c',
  'inspect.c',
  'inspect_cfi.c',
  'inspect_go.c',
  'json.c',
  'json_members.c',
  'json_goroutines.c',
  'output.c',
  'text.c',
  'text_goroutines.c',
  'text_threads.c',
)
