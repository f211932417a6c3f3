core_sources = []
foreach folder : ['base', 'site', 'gpu', 'import', 'people', 'slurm', 'store', 'render', 'booking',
                  'fabric', 'host', 'software', 'storage', 'check', 'cluster', 'gate', 'admin',
                  'why', 'steward', 'rehearse', 'cmd']
  subdir(folder)
endforeach
