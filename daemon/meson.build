# It must be linked in the same way as the event loop is.
http_dep = cc.find_library('event_extra', static: true, required: false)
if not (get_option('link_archives') and http_dep.found())
  http_dep = cc.find_library('event_extra')
endif

stackpeekd = executable('stackpeekd',
  'common/log.c',
  'config/config.c',
  'config/dump_settings.c',
  'config/ini_file.c',
  'config/selector.c',
  'config/service.c',
  'config/token.c',
  'http/http.c',
  'http/metrics.c',
  'http/reply.c',
  'http/stacks.c',
  'main.c',
  'socket/access.c',
  'socket/account.c',
  'socket/listener.c',
  'socket/server.c',
  'socket/systemd.c',
  'watch/dumps.c',
  'watch/problem.c',
  'watch/triggers.c',
  'watch/watched.c',
  'watch/watcher.c',
  dependencies: [http_dep, core_dep, dependency('inih')], install: true)
