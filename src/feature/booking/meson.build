core_sources += files(
  'active_bookings.c',
  'calendar.c',
  'choose_gpus.c',
  'rebooking.c',
  'series.c',
  'series_upkeep.c',
)
