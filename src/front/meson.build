portal_sources += files(
  'auth.c',
  'front.c',
  'meters.c',
  'origins.c',
  'pages.c',
  'poller.c',
  'probes.c',
  'sessions.c',
  'snapshot.c',
  'status.c',
  'uptime.c',
  'views.c',
)
