sources += files(
  'fold.c',
  'json.c',
  'output.c',
  'text.c',
  'text_threads.c',
)
