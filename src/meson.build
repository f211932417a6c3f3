core_sources = []
portal_sources = []
foreach folder : ['base', 'site', 'gpu', 'import', 'people', 'slurm', 'store', 'render', 'booking',
                  'fabric', 'host', 'software', 'storage', 'check', 'cluster', 'gate', 'admin',
                  'why', 'apps', 'guide', 'steward', 'rehearse', 'http', 'front', 'session', 'cmd']
  subdir(folder)
endforeach
