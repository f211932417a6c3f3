core_sources += files(
  'duration.c',
  'error.c',
  'faults.c',
  'files.c',
  'hostlist.c',
  'process.c',
  'quantity.c',
  'run.c',
  'share.c',
  'size.c',
  'wait.c',
  'words.c',
)
