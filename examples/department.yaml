# A department's cluster: two login machines, a file server, InfiniBand, and a Slurm setting of its own.
version: 1
name: department

head: {name: admin, address: 192.0.2.10}
login:
  names: login[1-2]

nodes:
  gpu:
    names: gpu[1-4]
    sockets: 2
    cores: 64
    memory: 512 GB
    gpus: {type: a100, count: 4, memory: 80 GB, sockets: [0, 0, 1, 1]}
    fabric: {type: infiniband, adapters: [mlx5_0, mlx5_1], speed: 200 Gb/s}

storage:
  home:
    mount: {type: nfs, source: "files.example.org:/export/home", options: noatime}
  scratch: {mount: head}
  datasets: {mount: existing}

slurm:
  KillWait: 60
