sources += files(
  'call_tree.c',
  'crash.c',
  'flamegraph.c',
  'fold.c',
  'folded.c',
  'format.c',
  'inspect.c',
  'inspect_cfi.c',
  'inspect_go.c',
  'inspect_windows.c',
  'json.c',
  'json_goroutines.c',
  'json_members.c',
  'json_profile.c',
  'json_waits.c',
  'output.c',
  'pprof.c',
  'progress.c',
  'summary.c',
  'text.c',
  'text_go_waits.c',
  'text_goroutines.c',
  'text_threads.c',
  'text_waits.c',
  'wait_phrase.c',
)

page = import('fs').read('flamegraph.html').replace('\\', '\\\\').replace('\n', '\\n').split('@DATA@')
page_data = configuration_data()
page_data.set_quoted('PAGE_BEFORE_DATA', page[0])
page_data.set_quoted('PAGE_AFTER_DATA', page[1])
configure_file(output: 'flamegraph_page.h', configuration: page_data)
