cmocka = dependency('cmocka', required: false)
if get_option('tests') and cmocka.found()
  subdir('unit')
  subdir('tools')
endif
