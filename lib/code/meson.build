# Only the headers: the library is loaded when it is first needed.
cc.has_header('Zydis/Zydis.h', required: true)

sources += files(
  'analysis.c',
  'entries.c',
  'extent.c',
  'flow.c',
  'forward.c',
  'graph.c',
  'returns.c',
  'state.c',
  'x86_64_decode.c',
  'x86_64_idioms.c',
)
