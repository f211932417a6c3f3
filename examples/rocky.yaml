# A national AI cluster, after its public user guide. Not official.
# † marks a value that the guide leaves out.
version: 1
name: rocky

nodes:
  gpu:
    names: rg[01-26]
    sockets: 2
    cores: 112
    memory: 2 TB
    gpus: {type: h200, count: 8, memory: 141 GB}
    local_disk: /localscratch
    features: [nvswitch]

scheduling:
  default_time: 1h
  by_walltime: [3h, 12h, 1d, 3d, 7d]  # †; every length may use every node †
  partitions:
    interactive: {max_time: 8h}

storage:
  home: {quota: 50 GB, files: 500k, backup: daily}     # quota and files †
  scratch: {quota: 20 TB, files: 1M, purge_after: 60d} # quota and files †
  project: {quota: 1 TB, files: 500k, backup: daily}   # quota and files †

network:
  internet: allow-list
