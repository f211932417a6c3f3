core_sources += files(
  'accounting.c',
  'member.c',
  'nodes.c',
  'partitions.c',
  'policy.c',
  'render.c',
  'services.c',
  'slurm.c',
  'target.c',
)
