core_sources += files(
  'charges.c',
  'runs.c',
  'store.c',
)
