wire_sources = custom_target('stackpeek.pb-c',
  input: 'stackpeek.proto',
  output: ['stackpeek.pb-c.c', 'stackpeek.pb-c.h'],
  command: [find_program('protoc-c'), '--proto_path=@CURRENT_SOURCE_DIR@', '--c_out=@OUTDIR@',
            '@INPUT@'])
sources += wire_sources
sources += files(
  'framing.c',
  'goroutine_lists.c',
  'request.c',
  'response_decode.c',
  'response_encode.c',
)
install_data('stackpeek.proto', install_dir: get_option('datadir') / 'stackpeek')
