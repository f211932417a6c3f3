core_sources += files(
  'backup_reads.c',
  'portal_reads.c',
  'session_launcher.c',
  'share_verbs.c',
  'storaged_access.c',
  'storaged_call.c',
  'storaged_verbs.c',
)
