tarn_sources = files(
  'cli.c',
  'down.c',
  'exec.c',
  'init.c',
  'logs.c',
  'rehearse.c',
  'sinteractive.c',
  'status.c',
  'tarn.c',
  'up.c',
  'validate.c',
)
