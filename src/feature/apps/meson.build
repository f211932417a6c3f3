core_sources += files(
  'app_booking.c',
  'app_catalog.c',
  'app_runner.c',
  'cookies.c',
  'form_options.c',
  'job_server.c',
  'launch.c',
  'launch_file.c',
  'launch_state.c',
  'places.c',
  'private_network.c',
  'tunnel.c',
)
