libstackpeek = shared_library('stackpeek',
  'common.c',
  'launch.c',
  'session.c',
  'snapshot.c',
  'space.c',
  wire_sources[1],
  c_args: ['-DPREFIX="@0@"'.format(get_option('prefix')),
           '-DBINDIR="@0@"'.format(get_option('bindir')),
           '-DLIBDIR="@0@"'.format(get_option('libdir'))],
  include_directories: [includes, include_directories('../include')],
  link_with: core,
  dependencies: shared_deps,
  link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
  link_depends: 'exports.map',
  gnu_symbol_visibility: 'hidden',
  version: meson.project_version(),
  soversion: 1,
  install: true)
install_headers('../include/stackpeek.h')
import('pkgconfig').generate(
  name: 'stackpeek',
  description: 'Unwinds and symbolizes the stacks of other processes',
  libraries: ['-L${libdir}', '-lstackpeek'])
