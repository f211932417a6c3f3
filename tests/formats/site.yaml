version: 1
name: kept
head: {name: box}
nodes:
  gpu: {names: box, cores: 8, memory: 16 GB, gpus: {type: l40s, count: 2}}
projects: [vision]
scheduling: {max_gpus_per_user: 2, by_walltime: [3h, 1d]}
storage:
  home: {quota: 5 GB, backup: daily}
  scratch: {purge_after: 60d}
network: {internet: allow-list}
