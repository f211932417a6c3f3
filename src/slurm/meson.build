core_sources += files(
  'accounting.c',
  'control.c',
  'interactive.c',
)
