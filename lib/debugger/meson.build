sources += files(
  'described.c',
  'given_stack.c',
  'link.c',
  'private_front.c',
)
