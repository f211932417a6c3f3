core_sources += files(
  'launch.c',
  'launch_state.c',
  'offers.c',
  'runner.c',
  'shelf.c',
  'tunnel.c',
)
