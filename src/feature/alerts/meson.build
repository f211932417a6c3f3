core_sources += files(
  'alert_send.c',
  'alert_settings.c',
  'alerts.c',
  'conditions.c',
  'disk_health.c',
  'filling_disks.c',
  'gpu_alerts.c',
  'gpu_conditions.c',
  'head_probe.c',
  'planned_drains.c',
)
