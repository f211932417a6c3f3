core_sources += files(
  'adopt.c',
  'apply.c',
  'changes.c',
  'doctor.c',
  'examine.c',
  'invitation.c',
  'join.c',
  'machines.c',
  'reboots.c',
  'renumber.c',
  'report.c',
  'upgrade.c',
)
