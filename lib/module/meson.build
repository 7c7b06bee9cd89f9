sources += files(
  'address_space.c',
  'debug_file.c',
  'module.c',
  'module_cache.c',
  'pdb_file.c',
  'search.c',
)
