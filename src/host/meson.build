core_sources += files(
  'address.c',
  'blocks.c',
  'caps.c',
  'exports.c',
  'homes.c',
  'hosts.c',
  'mounts.c',
  'packages.c',
  'ports.c',
  'sshd.c',
  'system.c',
  'unit.c',
)
