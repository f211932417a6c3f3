core_sources += files(
  'accounts.c',
  'person.c',
)
