core_sources += files(
  'checks.c',
  'cuda.c',
  'inventory.c',
  'nvml.c',
  'processes.c',
  'sample.c',
  'xid.c',
)
