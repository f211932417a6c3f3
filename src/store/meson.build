core_sources += files(
  'runs.c',
  'store.c',
)
