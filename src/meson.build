core_sources = []
foreach folder : ['base', 'site', 'gpu', 'import', 'people', 'slurm', 'render', 'booking', 'fabric',
                  'host', 'cluster', 'admin', 'steward', 'rehearse', 'cmd']
  subdir(folder)
endforeach
