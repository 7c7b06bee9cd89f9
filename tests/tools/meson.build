# Programs through which the system tests reach the library's insides.
foreach name : [
  'frame_sizes',
  'cfi_rows',
  'pe_rows',
  'single_step',
]
  executable(name, name + '.c', dependencies: core_dep)
endforeach
