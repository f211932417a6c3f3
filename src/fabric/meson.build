core_sources += files(
  'adapters.c',
  'general.c',
  'measure.c',
  'roce.c',
  'settings.c',
)
