core_sources += files(
  'adapters.c',
  'general.c',
  'marks.c',
  'measure.c',
  'roce.c',
  'settings.c',
)
