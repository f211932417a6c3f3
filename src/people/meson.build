core_sources += files(
  'person.c',
)
