core_sources += files(
  'forecast.c',
  'timeline.c',
)
