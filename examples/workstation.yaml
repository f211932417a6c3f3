# One machine with two GPUs. `tarn init` prints such a file for the machine that it runs on.
version: 1
name: workstation
nodes:
  ws1: {cores: 16, memory: 64 GB, gpus: {type: rtx4090, count: 2, memory: 24 GB}}
