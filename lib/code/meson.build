# Only the headers: the library is loaded when it is first needed.
cc.has_header('Zydis/Zydis.h', required: true)

sources += files(
  'analysis.c',
  'entries.c',
  'extent.c',
  'flow.c',
  'forward.c',
  'graph.c',
  'imports.c',
  'returns.c',
  'sets/arm64_decode.c',
  'sets/arm64_idioms.c',
  'sets/x86_decode.c',
  'sets/x86_idioms.c',
  'sets/x86_narrow.c',
  'state.c',
)
