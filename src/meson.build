core_sources = []
foreach folder : ['base', 'site', 'gpu', 'import', 'people', 'slurm', 'store', 'render', 'booking',
                  'fabric', 'host', 'software', 'storage', 'cluster', 'gate', 'admin', 'steward',
                  'rehearse', 'cmd']
  subdir(folder)
endforeach
