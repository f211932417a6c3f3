# A site whose guide has every page, for the questions in questions.tsv.
version: 1
name: campus
people: {sign_up: true}
login: {totp: true}
projects: [general, vision]
nodes:
  big: {names: "big[1-2]", cores: 64, memory: 1 TB, gpus: {type: h100, count: 4, memory: 80 GB, weight: 3}}
  sliced: {cores: 32, memory: 256 GB, gpus: {type: a100, count: 2, memory: 40 GB, mig: 7x1g.5gb}}
  small: {names: "small[1-2]", cores: 32, memory: 256 GB, gpus: {type: l40s, count: 4, memory: 48 GB}}
  bought: {cores: 32, memory: 256 GB, gpus: {type: l40s, count: 4, memory: 48 GB}, owner: vision}
  arm: {cores: 20, memory: 128 GB, architecture: aarch64}
scheduling:
  default_time: 4h
  max_time: 3d
  max_gpus_per_user: 4
  idle_gpus: {warn_after: 1h, end_after: 4h}
storage:
  home: {quota: 50 GB, backup: daily}
  scratch: {quota: 2 TB, purge_after: 60d}
  project: {quota: 1 TB}
software:
  modules: [conda, pytorch, jupyter, apptainer]
network: {internet: allow-list, allow: [pypi, conda-forge]}
