foreach name : [
  'base',
  'expression',
  'permission',
  'code',
]
  test(name, executable('test_' + name, 'test_' + name + '.c',
    dependencies: [core_dep, cmocka]))
endforeach
