# The layout is that of the source, so that the pages' links work.
doc_dir = get_option('datadir') / 'doc' / 'stackpeek'
install_subdir('.', install_dir: doc_dir / 'docs',
  exclude_directories: 'man', exclude_files: 'meson.build')
install_subdir('../examples', install_dir: doc_dir / 'examples', strip_directory: true,
  exclude_files: 'meson.build')
install_data('../proto/stackpeek.proto', install_dir: doc_dir / 'proto')

# The manual pages come from each program's --help, so the two cannot disagree.
if meson.can_run_host_binaries()
  foreach page : [['stackpeek', '1', stackpeek], ['stackpeekd', '8', stackpeekd]]
    custom_target(page[0] + '.' + page[1],
      input: 'man' / page[0] + '.h2m', output: page[0] + '.' + page[1],
      command: [find_program('help2man'), '--no-info', '--section', page[1], '--include', '@INPUT@',
                '--output', '@OUTPUT@', page[2]],
      install: true, install_dir: get_option('mandir') / 'man' + page[1])
  endforeach
endif
