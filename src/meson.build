core_sources = []
foreach folder : ['base', 'site', 'gpu', 'import', 'people', 'slurm', 'render', 'booking', 'fabric',
                  'cluster', 'rehearse', 'cmd']
  subdir(folder)
endforeach
