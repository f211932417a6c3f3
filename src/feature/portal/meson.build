core_sources += files(
  'certificate.c',
  'job_list.c',
  'portal.c',
)
