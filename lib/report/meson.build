sources += files(
  'crash.c',
  'fold.c',
  'inspect.c',
  'inspect_cfi.c',
  'inspect_go.c',
  'json.c',
  'json_members.c',
  'output.c',
  'text.c',
  'text_threads.c',
)
