core_sources += files(
  'accounting.c',
  'associations.c',
  'control.c',
  'interactive.c',
  'jobs.c',
  'probe.c',
  'release.c',
  'reservations.c',
  'usage.c',
)
