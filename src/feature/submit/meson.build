core_sources += files(
  'failed_tasks.c',
  'refusal.c',
  'resubmit.c',
  'submit.c',
  'submit_record.c',
)
