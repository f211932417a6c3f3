core_sources += files(
  'document.c',
  'extras.c',
  'fields.c',
  'findings.c',
  'limits.c',
  'load.c',
  'machines.c',
  'nodes.c',
  'scheduling.c',
  'site.c',
  'storage.c',
)
