# Programs through which the system tests reach the library's insides.
foreach name : [
]
  executable(name, name + '.c', dependencies: core_dep)
endforeach
