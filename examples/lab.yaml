# A research group's two GPU servers, with the rules that keep them fair.
version: 1
name: lab
nodes:
  gpu:
    names: gpu[1-2]
    cores: 32
    memory: 256 GB
    gpus: {type: l40s, count: 4, memory: 48 GB}
projects:
  vision: {share: 2}
  speech: {share: 1}
scheduling:
  default_time: 4h
  max_gpus_per_user: 4
  max_gpus_per_project: 7
  keep_for_short_jobs: {gpus: 2, max_time: 1h}
  preemptible: {warning: 2m}
  idle_gpus: {warn_after: 1h, end_after: 4h}
