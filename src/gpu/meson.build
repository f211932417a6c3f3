core_sources += files(
  'checks.c',
  'cuda.c',
  'inventory.c',
  'nvml.c',
  'sample.c',
  'xid.c',
)
