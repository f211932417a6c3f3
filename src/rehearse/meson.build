core_sources += files(
  'cgroups.c',
  'door.c',
  'furnish.c',
  'internet.c',
  'ledger.c',
  'machine.c',
  'network.c',
  'outside.c',
  'plan.c',
  'rehearsal.c',
  'rootfs.c',
  'session.c',
)
