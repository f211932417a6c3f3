core_sources += files(
  'answer.c',
  'door.c',
  'watch.c',
)
