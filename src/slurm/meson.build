core_sources += files(
  'accounting.c',
  'control.c',
  'interactive.c',
  'probe.c',
  'release.c',
  'reservations.c',
)
