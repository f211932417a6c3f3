core_sources += files(
  'answer.c',
  'watch.c',
)
