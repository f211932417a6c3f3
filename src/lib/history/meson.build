core_sources += files(
  'history_file.c',
  'ingest.c',
  'metrics.c',
  'outages.c',
  'points.c',
  'records.c',
  'requests.c',
  'series.c',
  'summary.c',
  'totals.c',
)
