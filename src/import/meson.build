core_sources += files(
  'conf.c',
  'draft.c',
  'gpus.c',
  'import.c',
  'nodes.c',
  'partitions.c',
)
