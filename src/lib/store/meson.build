core_sources += files(
  'capacity.c',
  'charges.c',
  'gpu_runs.c',
  'periods.c',
  'store.c',
  'usage_holders.c',
  'usage_scan.c',
  'usage_summary.c',
  'waits.c',
)
