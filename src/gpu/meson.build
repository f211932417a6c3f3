core_sources += files(
  'inventory.c',
)
