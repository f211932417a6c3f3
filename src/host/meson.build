core_sources += files(
  'address.c',
  'exports.c',
  'hosts.c',
  'mounts.c',
  'packages.c',
  'ports.c',
  'system.c',
  'unit.c',
)
