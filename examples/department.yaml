# A department's cluster: two login machines, a file server, InfiniBand, accounts from LDAP, a mail
# relay, and a Slurm setting of its own.
version: 1
name: department

head: {name: admin, address: 192.0.2.10}
login:
  names: login[1-2]
  address: cluster.example.org
  cores: 4
  memory: 16 GB

people: {accounts: existing, administrators: [ada]}

mail:
  from: cluster@example.org
  relay: smtp.example.org:587
  tls: true
  user: cluster
  password_file: /etc/tarn/mail-password
  administrators: [hpc@example.org]
  webhook: /etc/tarn/webhook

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
