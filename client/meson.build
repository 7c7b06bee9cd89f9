static_parts = []
if get_option('zydis_archive') != ''
  static_parts = declare_dependency(sources: files('../packaging/static_loader.c'),
    link_args: ['-static-pie', get_option('zydis_archive')])
endif

stackpeek = executable('stackpeek',
  'common/cli.c',
  'common/debuginfod.c',
  'common/output_file.c',
  'common/selection.c',
  'dap/adapter.c',
  'dap/attach.c',
  'dap/messages.c',
  'dap/stacks.c',
  'dap/variables.c',
  'doctor/doctor.c',
  'doctor/machine.c',
  'doctor/modules.c',
  'doctor/verdict.c',
  'files/inspect.c',
  'files/opened_file.c',
  'files/symbolize.c',
  'main.c',
  'recording/record.c',
  'recording/screen.c',
  'recording/started.c',
  'recording/stream.c',
  'recording/top.c',
  'recording/top_rows.c',
  'serve.c',
  'show.c',
  'snap.c',
  dependencies: [core_dep, static_parts], install: true)
