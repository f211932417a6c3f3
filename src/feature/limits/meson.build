core_sources += files(
  'bounds.c',
  'disabled_entries.c',
  'free_room.c',
  'limit_plan.c',
  'limit_sync.c',
  'limit_table.c',
  'overflow.c',
  'standing.c',
)
