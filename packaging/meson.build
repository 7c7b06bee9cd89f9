unit_dir = 'lib/systemd/system'
configure_file(input: 'systemd/stackpeekd.service.in', output: 'stackpeekd.service',
  configuration: {'bindir': get_option('prefix') / get_option('bindir')}, install_dir: unit_dir)
install_data('systemd/stackpeekd.socket', install_dir: unit_dir)
