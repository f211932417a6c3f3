core_sources += files(
  'forecast.c',
  'gpu_holders.c',
  'gpu_offers.c',
  'gpu_overview.c',
  'gpu_rows.c',
  'gpu_screen.c',
  'gpu_tables.c',
  'job_plot.c',
  'timeline.c',
  'user_partitions.c',
  'user_room.c',
)
