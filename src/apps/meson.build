core_sources += files(
  'launch.c',
  'offers.c',
  'runner.c',
  'shelf.c',
  'tunnel.c',
)
