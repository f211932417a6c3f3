core_sources += files(
  'answer.c',
  'desk.c',
  'door.c',
  'leavings.c',
  'meter.c',
  'metered.c',
  'umpire.c',
  'usher.c',
  'watch.c',
)
