static_parts = []
if get_option('zydis_archive') != ''
  static_parts = declare_dependency(sources: files('../packaging/static_loader.c'),
    link_args: ['-static-pie', get_option('zydis_archive')])
endif

stackpeek = executable('stackpeek',
  'cli.c',
  'dap/adapter.c',
  'dap/attach.c',
  'dap/messages.c',
  'dap/stacks.c',
  'dap/variables.c',
  'inspect.c',
  'debuginfod.c',
  'doctor.c',
  'doctor_modules.c',
  'main.c',
  'opened_file.c',
  'output_file.c',
  'record.c',
  'screen.c',
  'selection.c',
  'serve.c',
  'show.c',
  'snap.c',
  'started.c',
  'stream.c',
  'symbolize.c',
  'top.c',
  'top_rows.c',
  dependencies: [core_dep, static_parts], install: true)
