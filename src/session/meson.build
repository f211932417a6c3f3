portal_sources += files(
  'browse.c',
  'errand.c',
  'launches.c',
  'paths.c',
  'relay.c',
  'renewal.c',
  'session.c',
  'sign_ins.c',
  'terminals.c',
  'uploads.c',
  'work.c',
  'zip.c',
)
