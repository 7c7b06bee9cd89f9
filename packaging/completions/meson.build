data = get_option('datadir')
foreach program : ['stackpeek', 'stackpeekd']
  install_data('stackpeek.bash', rename: program, install_dir: data / 'bash-completion/completions')
  install_data('stackpeek.fish', rename: program + '.fish',
    install_dir: data / 'fish/vendor_completions.d')
endforeach
install_data('_stackpeek', install_dir: data / 'zsh/site-functions')
