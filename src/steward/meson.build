core_sources += files(
  'answer.c',
  'desk.c',
  'door.c',
  'leavings.c',
  'umpire.c',
  'watch.c',
)
