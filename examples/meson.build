executable('busy-service', 'busy-service.c', dependencies: dependency('threads'))
install_data('stackpeek-gdb.py', install_dir: get_option('datadir') / 'stackpeek')
