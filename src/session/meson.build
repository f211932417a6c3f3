portal_sources += files(
  'browse.c',
  'errand.c',
  'launches.c',
  'paths.c',
  'relay.c',
  'session.c',
  'terminals.c',
  'uploads.c',
  'work.c',
  'zip.c',
)
