# Each folder uses only those before it.
subdir('base')
subdir('model')
subdir('elf')
subdir('cfi')
subdir('code')
subdir('dwarf')
subdir('go')
subdir('pe')
subdir('pdb')
subdir('demangle')
subdir('target')
subdir('module')
subdir('goroutines')
subdir('unwind')
subdir('symbolize')
subdir('explain')
subdir('report')
subdir('inspect')
subdir('snapshot')
subdir('debugger')

core = static_library('core', sources,
  include_directories: includes, gnu_symbol_visibility: 'hidden', pic: true)
core_dep = declare_dependency(
  link_with: core, sources: wire_sources[1], include_directories: includes, dependencies: program_deps)

subdir('api')
