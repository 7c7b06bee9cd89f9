sources += files(
  'common/output.c',
  'format.c',
  'json/addresses.c',
  'json/goroutines.c',
  'json/members.c',
  'json/profile.c',
  'json/snapshot.c',
  'json/waits.c',
  'profile/call_tree.c',
  'profile/flamegraph.c',
  'profile/folded.c',
  'profile/pprof.c',
  'profile/ranking.c',
  'profile/title.c',
  'text/crash.c',
  'text/fold.c',
  'text/frames.c',
  'text/go_waits.c',
  'text/goroutines.c',
  'text/profile.c',
  'text/progress.c',
  'text/snapshot.c',
  'text/threads.c',
  'text/wait_phrase.c',
  'text/waits.c',
)

page = import('fs').read('profile/flamegraph.html').replace('\\', '\\\\').replace('\n', '\\n').split('@DATA@')
page_data = configuration_data()
page_data.set_quoted('PAGE_BEFORE_DATA', page[0])
page_data.set_quoted('PAGE_AFTER_DATA', page[1])
configure_file(output: 'flamegraph_page.h', configuration: page_data)
