# Only the headers: the library is loaded when it is first needed.
cc.has_header('Zydis/Zydis.h', required: true)

sources += files(
  'analysis.c',
  'arm64_decode.c',
  'arm64_idioms.c',
  'entries.c',
  'extent.c',
  'flow.c',
  'forward.c',
  'graph.c',
  'imports.c',
  'returns.c',
  'state.c',
  'x86_decode.c',
  'x86_idioms.c',
  'x86_narrow.c',
)
