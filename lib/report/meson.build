sources += files(
  'fold.c',
  'inspect.c',
  'inspect_cfi.c',
  'inspect_go.c',
  'json.c',
  'output.c',
  'text.c',
  'text_threads.c',
)
