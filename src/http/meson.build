portal_sources += files(
  'call.c',
  'server.c',
)
