generated = []
foreach name : ['stackpeek', 'pprof']
  generated += custom_target(name + '.pb-c',
    input: name + '.proto',
    output: [name + '.pb-c.c', name + '.pb-c.h'],
    command: [find_program('protoc-c'), '--proto_path=@CURRENT_SOURCE_DIR@', '--c_out=@OUTDIR@',
              '@INPUT@'])
endforeach
wire_sources = generated[0]
sources += generated
sources += files(
  'debugger.c',
  'framing.c',
  'goroutine_lists.c',
  'request.c',
  'response_decode.c',
  'response_encode.c',
  'saved.c',
)
install_data('stackpeek.proto', install_dir: get_option('datadir') / 'stackpeek')
