# The Arm nodes of a teaching cluster, after its public user guide. Not official.
# † marks a value that the guide leaves out.
version: 1
name: scholar

head: {name: scholar-fe}  # †

nodes:
  l: &spark
    names: scholar-l[000-015]
    architecture: aarch64
    cores: 20
    fast_cores: 5-9,15-19  # which ones †
    memory: 128 GB
    gpus: {type: gb10, count: 1, memory: shared}
  k:
    <<: *spark
    names: scholar-k[000-079]

projects: [scholar, testpbs]
people: {sign_up: true}  # †

scheduling:
  default_time: 30m  # †
  partitions:
    spark-interactive:
      nodes: l         # †
      accounts: [scholar]
      jobs_per_gpu: 8  # †
    spark-batch:
      nodes: k         # †
      accounts: [scholar]
    scholar-l: {nodes: l, accounts: [testpbs]}
    scholar-k: {nodes: k, accounts: [testpbs]}

storage:
  home:
  scratch:
  depot:
  class:
  apps:

software:
  trees:
    x86_64: {names: [rcac, modtree/all], load: [gcc]}  # load †
    aarch64: {names: modtree/spark, load: [gcc, cuda]}
  modules:
    gcc/14:  # version †
    cuda/12.9.1: {architecture: aarch64, default: true}  # default †
    cuda/13.1.1: {architecture: aarch64, cuda: 13.1}
    conda:
    r:
    julia:
    jupyter:
    code-server:

portal:
  menus:
    Spark: {apps: [desktop, jupyter, vscode], partitions: [spark-interactive, spark-batch]}  # title †
