data = get_option('datadir')
install_data('stackpeek.bash', rename: 'stackpeek', install_dir: data / 'bash-completion/completions')
install_data('_stackpeek', install_dir: data / 'zsh/site-functions')
install_data('stackpeek.fish', install_dir: data / 'fish/vendor_completions.d')
