# An institute with shared machines, a server that one group bought, and a desktop. docs/reference/limits.md explains it.
# Try it with: sudo tarn rehearse start examples/institute.yaml
version: 1
name: institute

projects:
  general:
  vision:
    title: Computer vision
    description: Segmentation of medical images.
    requests: open

nodes:
  shared:
    cores: 64
    memory: 512 GB
    gpus: {type: l40s, count: 8, price: 0.50 EUR}
  fast:
    cores: 32
    memory: 512 GB
    # An hour on these counts as three in fair share and budgets.
    gpus: {type: h100, count: 4, weight: 3, price: 2 EUR}
  bought:
    cores: 64
    memory: 1 TB
    gpus: {type: a100, count: 8}
    # Others borrow it with --qos=preemptible.
    owner: vision
  # To keep jobs off it by day: sudo tarn maintenance --nodes desk --from 8:00 --until 18:00 --every weekday
  desk:
    cores: 16
    memory: 64 GB
    gpus: {type: rtx4090, count: 1}

scheduling:
  default_time: 4h
  max_time: 3d
  max_gpus_per_user: {total: 4, h100: 2}
  max_gpus_per_project: 10

storage:
  home: {quota: 100 GB}
  scratch: {purge_after: 60d}
  project:
  class:
