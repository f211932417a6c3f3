http_sources = files(
  'arguments.c',
  'call.c',
  'schema.c',
  'server.c',
)
portal_sources += http_sources
