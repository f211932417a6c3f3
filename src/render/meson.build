core_sources += files(
  'accounting.c',
  'fabric.c',
  'login.c',
  'member.c',
  'nodes.c',
  'partitions.c',
  'policy.c',
  'render.c',
  'services.c',
  'slurm.c',
  'target.c',
)
