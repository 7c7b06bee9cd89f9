# Each folder uses only those before it.
sources = []
subdir('base')
subdir('model')
subdir('elf')
subdir('cfi')

core = static_library('core', sources,
  include_directories: includes, gnu_symbol_visibility: 'hidden', pic: true)
core_dep = declare_dependency(
  link_with: core, include_directories: includes, dependencies: program_deps)
