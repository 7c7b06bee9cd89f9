# It must be linked in the same way as the event loop is.
http_dep = cc.find_library('event_extra', static: true, required: false)
if not (get_option('link_archives') and http_dep.found())
  http_dep = cc.find_library('event_extra')
endif

stackpeekd = executable('stackpeekd',
  'access.c',
  'account.c',
  'client.c',
  'config.c',
  'dumps.c',
  'http.c',
  'http_reply.c',
  'http_stacks.c',
  'ini_file.c',
  'listener.c',
  'log.c',
  'main.c',
  'metrics.c',
  'monitor.c',
  'problem.c',
  'selector.c',
  'service.c',
  'systemd.c',
  'token.c',
  'triggers.c',
  'watch.c',
  'watched.c',
  dependencies: [http_dep, core_dep, dependency('inih')], install: true)
