core_sources += files(
  'history.c',
  'history_command.c',
)
