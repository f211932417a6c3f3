core_sources += files(
  'calendar.c',
  'choose.c',
  'when.c',
)
