sources += files(
  'entry.c',
  'expression.c',
  'recipe.c',
  'row.c',
  'table.c',
)
