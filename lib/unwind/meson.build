sources += files(
  'site.c',
  'step_bad_call.c',
  'step_cfi.c',
  'step_code.c',
  'step_frame_pointer.c',
  'step_go.c',
  'step_pe.c',
  'walk.c',
)
