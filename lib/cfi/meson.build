sources += files(
  'entry.c',
  'expression.c',
  'lsda.c',
  'recipe.c',
  'row.c',
  'table.c',
)
