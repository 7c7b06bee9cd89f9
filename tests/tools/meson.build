# Programs through which the system tests reach the library's insides.
foreach name : [
  'frame_sizes',
]
  executable(name, name + '.c', dependencies: core_dep)
endforeach
