core_sources += files(
  'checks.c',
  'inventory.c',
  'nvml.c',
  'xid.c',
)
