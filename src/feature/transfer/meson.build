core_sources += files(
  'copy_tools.c',
  'file_operation.c',
  'rclone_audit.c',
  'rsync_destination.c',
  'stage.c',
  'transfer.c',
)
