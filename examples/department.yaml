# A department's cluster: two login machines, a file server, InfiniBand, accounts from LDAP, a mail
# relay, software from several sources, an allow-list, single sign-on, and a Slurm setting of its own.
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
    gpus: {type: a100, count: 4, memory: 80 GB, cuda: 12.4, sockets: [0, 0, 1, 1]}
    fabric: {type: infiniband, adapters: [mlx5_0, mlx5_1], speed: 200 Gb/s}

storage:
  home:
    mount: {type: nfs, source: "files.example.org:/export/home", options: noatime}
  scratch: {mount: head}
  datasets: {mount: existing}

software:
  path: /datasets/software
  channel: https://mirror.example.org/conda-forge
  module_paths: /datasets/easybuild/modules/all
  trees:
    x86_64: {load: conda, module_paths: /datasets/spack/modules}
  modules:
    conda:
    vision/2027: {packages: [python=3.12, pytorch, torchvision]}
    matlab/R2026a:
      path: /datasets/matlab
      environment: {MLM_LICENSE_FILE: 27000@192.0.2.7}
  cvmfs: {repositories: software.example.org, proxy: "http://squid.example.org:3128", cache_size: 20 GB}

network:
  internet: allow-list
  allow: [pypi, huggingface, mirror.example.org]
  inside: 192.0.2.7  # the licence server

portal:
  address: portal.example.org
  acme: {email: hpc@example.org}
  sso: {proxy: /run/oauth2-proxy/socket}

slurm:
  KillWait: 60

reports:
  electricity_price: 0.30 EUR
  mail_to: [hpc@example.org]
  mail_leaders: true
