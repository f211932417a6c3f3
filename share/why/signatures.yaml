# The failures that `tarn why` recognises in a job's output. tests/failures/README.md describes the keys, and how to add one.
# The first signature of a kind that counts hides the others of that kind, so the specific ones come first.
# Advice that names a command has a portal_advice without it, and may name a link as portal_next.
# Each signature needs a case in tests/failures that provokes it.

# Slurm and the shell

# The explanation of this one comes from Slurm's figures, and replaces the advice.
- name: memory-limit
  kind: memory
  if_completed: true
  lasts: true
  patterns: ['exceeded memory limit', 'Exceeded job memory limit', 'Detected \d+ oom.kill event']
  advice: It ran out of memory.

- name: container-start
  kind: container
  if_completed: true
  lasts: true
  patterns: ['tarn: cannot start the container: (.{1,500})']
  advice: 'Its container could not start: \1'

- name: container-save
  kind: container
  if_completed: true
  lasts: true
  patterns: ['tarn: cannot save the container: (.{1,300})']
  advice: 'Its container could not be saved: \1'

- name: container-lacks-slurm
  kind: container
  if_completed: true
  lasts: true
  script: '^(?:#SBATCH|\S*sbatch)\s.*--container-(?:image|name)'
  patterns: ['\b(srun|sbatch|scontrol|module|tarn): (?:command )?not found']
  advice: >-
    The whole script ran in the container, which does not have the cluster's '\1'. Move the container's options from
    #SBATCH to an srun line.

- name: container-read-only
  kind: container
  script: '--container-(?:image|name)'
  patterns: ['Read-only file system']
  advice: >-
    It wrote to a read-only part of its container. Add --container-writable, or mount a directory there with
    --container-mounts.

- name: container-workdir
  kind: container
  if_completed: true
  lasts: true
  names_own_file: true
  script: '\A(?![\s\S]*(?:--container-workdir|CONTAINER_WORKDIR))[\s\S]*--container-(?:image|name)'
  patterns:
    - '([^\s:''"]{1,200})[''"]?: (?:\[Errno 2\] )?No such file'
    - "No such file or directory: '([^'\\n]{1,200})'"
  advice: >-
    A file that is in the job's directory was not found, since a container starts in its image's working directory. Add
    --container-workdir with the job's directory, such as --container-workdir="$PWD" on an srun line.

- name: architecture
  kind: architecture
  if_completed: true
  lasts: true
  patterns: ['Exec format error']
  advice: >-
    It ran a program that was built for another architecture than its node's. Build that on such a node, as in
    sinteractive; 'tarn check' finds these.
  portal_advice: >-
    It ran a program that was built for another architecture than its node's. Build that on such a node, as in
    sinteractive. Resubmit checks the script for these.

- name: module-unknown
  kind: module
  if_completed: true
  lasts: true
  patterns: ['module\(s\) are unknown:\s+"([^"\s]{1,80})"']
  advice: >-
    A 'module load' failed: there is no module \1. 'module avail' lists them, and 'set -e' stops a script at such a
    failure.

- name: module-error
  kind: module
  if_completed: true
  lasts: true
  patterns: ['Lmod has detected the following error:']
  advice: A 'module load' failed. 'tarn check' finds these, and 'set -e' stops a script at such a failure.
  portal_advice: >-
    A 'module load' failed. Resubmit checks the script for these, and 'set -e' stops a script at such a failure.

- name: module-missing
  kind: module
  if_completed: true
  lasts: true
  patterns: ['\bmodule: (?:command )?not found', 'command not found: module$', 'Unknown command: module$']
  advice: "A 'module load' failed, since the script's shell has no 'module'. Start it with #!/bin/bash."

- name: conda-bashrc
  kind: conda
  if_completed: true
  lasts: true
  script: '^[^#\n]*(?:source|(?<!\S)\.)\s+\S*\.bashrc\b'
  patterns: &no-conda
    - "Run '(?:conda|mamba) init' before"
    - "not been properly configured to use 'conda activate'"
    - '\b(?:conda|mamba|micromamba): (?:command )?not found'
    - '(?:command not found|Unknown command): (?:conda|mamba|micromamba)$'
    - 'critical libmamba Shell not initialized'
  advice: >-
    'conda activate' failed, although the script reads ~/.bashrc. That file usually returns early in a script, before
    it sets conda up. In its place, load conda's module, or write: source CONDA_DIRECTORY/etc/profile.d/conda.sh.

- name: conda-activate
  kind: conda
  if_completed: true
  lasts: true
  patterns: *no-conda
  advice: >-
    'conda activate' failed, so it ran without its environment. Load conda's module first; 'tarn check' says how.
  portal_advice: >-
    'conda activate' failed, so it ran without its environment. Load conda's module first; Resubmit checks the script,
    and says how.

- name: conda-environment
  kind: conda
  if_completed: true
  lasts: true
  patterns: ['(?:Could not find conda environment|Not a conda environment): (\S{1,200})']
  advice: >-
    There is no conda environment \1, so it ran without it. 'conda env list' shows yours. Each architecture has its own.

- name: script-directory
  kind: script-directory
  if_completed: true
  lasts: true
  patterns:
    - '/spool/job\d{5,}/(?!slurm_script\b)[^\s:]+.{0,80}(?:No such file|not found|does not exist)'
    - '(?i:No such file|cannot open|cannot find|not found).{0,80}/spool/job\d{5,}/(?!slurm_script\b)'
  advice: &script-directory >-
    It looked for a file beside its script, but a job runs Slurm's copy of the script, so $0 and $BASH_SOURCE lead to
    Slurm's directory. Use $SLURM_SUBMIT_DIR, which is where sbatch was run.

- name: script-directory-entered
  kind: script-directory
  script: '^[ \t]*(?:cd|pushd)\s.*(?:dirname\b.*\$\{?(?:0|BASH_SOURCE)|\$\{(?:0|BASH_SOURCE(?:\[0\])?)%/\*\})'
  patterns: ['slurm_script: line \d+: (?:\./)?[^/\s:][^\s:]*: No such file', "No such file or directory: '[^/]"]
  advice: *script-directory

- name: cd-failed
  kind: script-directory
  if_completed: true
  lasts: true
  script: '^[^#\n|]*(?<!if |! )\b(?:cd|pushd)\s[^|\n]*$'
  patterns:
    - 'slurm_script: line \d+: (?:cd|pushd): (.{1,200}): (?:No such file|Not a directory|Permission denied)'
    - "slurm_script: \\d+: cd: can't cd to (.{1,200})"
  advice: >-
    It could not enter \1. A script goes on in the wrong directory after that, unless it has 'set -e' or
    'cd DIRECTORY || exit'.

- name: queue-limit
  kind: queue
  if_completed: true
  patterns: ['QOSMaxSubmitJobPerUserLimit']
  advice: >-
    A job that it submitted was refused, since its owner would have had more jobs in the queue than a user may. Each
    task of an array counts; 'tarn guide arrays' has the limit.
  portal_advice: >-
    A job that it submitted was refused, since its owner would have had more jobs in the queue than a user may. Each
    task of an array counts.
  portal_next: guide/arrays

- name: step-too-large
  kind: step
  if_completed: true
  lasts: true
  patterns: ['Unable to create step for job(?!.*already completing)', 'srun: error: Only allocated']
  advice: An srun asked for more than the job has. 'tarn check' finds these.
  portal_advice: >-
    An srun asked for more than the job has. Resubmit checks the script for these.

# The node's resources

- name: quota
  kind: quota
  if_completed: true
  patterns: ['(?i)Disk quota exceeded']
  advice: A disk quota was full. 'tarn quota' shows which, and 'tarn quota scan DIR' what takes the space.
  portal_advice: >-
    A disk quota was full.
  portal_next: storage

- name: shared-memory-full
  kind: disk
  if_completed: true
  patterns:
    - '/dev/shm.*No space left on device'
    - 'No space left on device.*/dev/shm'
    - 'insufficient shared memory|out of shared memory|DataLoader worker \(pid \d+\) is killed by signal: Bus error'
    - 'unable to (?:write to file|allocate shared memory\(shm\) for file) </torch_'
    - 'Error while creating shared memory segment /dev/shm/nccl|failed to extend /dev/shm/nccl'
  advice: >-
    It filled /dev/shm, whose files count as the job's memory. DataLoader workers and NCCL pass their data there. Ask
    for more with --mem, use fewer workers, or keep your own files in $SLURM_TMPDIR.

- name: disk-full
  kind: disk
  if_completed: true
  patterns: ['(?i)No space left on device']
  advice: >-
    A disk or a quota was full. 'tarn quota' shows yours; for $SLURM_TMPDIR, ask for more with --tmp. /dev/shm counts
    as memory, and grows with --mem.
  portal_advice: >-
    A disk or a quota was full. For $SLURM_TMPDIR, ask for more with --tmp. /dev/shm counts as memory, and grows with
    --mem.
  portal_next: storage

- name: process-limit
  kind: processes
  if_completed: true
  patterns:
    - 'fork: (?:retry: )?Resource temporarily unavailable'
    - "[Cc]an(?:no|')t fork|can't start new thread"
    - 'pthread_create failed|Thread creation failed: Resource|unable to create (?:new )?native thread'
    - 'os\.fork\(\).*[\s^~]*\KBlockingIOError'
  advice: >-
    It could not start a process or thread, probably since it had reached the cap on a job's processes. Start fewer at
    once, or ask for a higher cap with 'tarn request new help'.
  portal_advice: >-
    It could not start a process or thread, probably since it had reached the cap on a job's processes. Start fewer at
    once, or ask for a higher cap.
  portal_next: help

- name: dataloader-open-files
  kind: open-files
  patterns:
    - 'Too many open files\. Communication with the workers'
    - 'received 0 items of ancdata'
    - 'unable to open shared memory object </torch_.*Too many open files'
  advice: >-
    It ran out of file descriptors, since each tensor from a DataLoader worker holds one while it is kept. Copy what you
    keep from a batch, or call torch.multiprocessing.set_sharing_strategy("file_system").

- name: open-files
  kind: open-files
  patterns: ['(?i)Too many open files']
  advice: >-
    It had too many files open at once. Close each when it is done with, and remove any 'ulimit -n' that lowers the
    limit.

- name: port-taken-by-tasks
  kind: port
  if: several-tasks
  script: '^[^#\n]*\bsrun\b(?:.|\\\n)*\b(?:torchrun|torch\.distributed\.(?:run|launch)|accelerate launch|deepspeed)\s'
  patterns: &port-taken
    - 'Error: .*\bport:? (\d{2,5})\b.*(?:EADDRINUSE|(?i:address already in use))'
    - 'Error: .*:(\d{2,5}) \(errno: 98 '
    - "bind on address \\('[^']*', (\\d{2,5})\\b.*address already in use"
    - '(?i)(?:EADDRINUSE|\blisten tcp).*:(\d{2,5})\b(?:$|: bind: address already in use)'
  advice: >-
    Port \1 was already taken on its node, by another of its tasks or by another job. srun starts the launcher once for
    each task, so ask for --ntasks-per-node=1. Give each job a port of its own: $((20000 + SLURM_JOB_ID % 10000)).

- name: port-taken
  kind: port
  patterns: *port-taken
  advice: >-
    Port \1 was already taken on its node, probably by another job: the jobs on a node share its ports. Give each job a
    port of its own, such as $((20000 + SLURM_JOB_ID % 10000)). On one node, torchrun --standalone finds a free one.

- name: address-in-use
  kind: port
  patterns: ['(?i)(?<!\(errno: 98 - )Address already in use|EADDRINUSE']
  advice: >-
    A port that it wanted to listen on was already taken, probably by another job on the node: the jobs on a node share
    its ports. Give each job a port of its own, such as $((20000 + SLURM_JOB_ID % 10000)).

- name: socket-path
  kind: tmpdir
  lasts: true
  patterns:
    - 'AF_UNIX path (?:too long|length cannot exceed)'
    - 'ipc path ".*" is longer than \d+ characters'
    - 'too long for Unix domain socket'
    - '(?i)socket (?:file |path |name )+(?:is )?too long'
  advice: >-
    The path of a socket was over the limit of 107 bytes. Programs make their sockets in $TMPDIR, so that is probably
    too long. Leave TMPDIR as the job gets it, or set it to a short path such as $SLURM_TMPDIR.

# GPUs

- name: gpu-memory
  kind: gpu-memory
  if_completed: true
  patterns:
    - 'CUDA out of memory|CUDA error: out of memory|CUDA_ERROR_OUT_OF_MEMORY|cudaErrorMemoryAllocation'
    - 'RESOURCE_EXHAUSTED: Out of memory|OOM when allocating tensor|cuda\.memory\.OutOfMemoryError'
    - "CUBLAS_STATUS_ALLOC_FAILED|Cuda failure (?:2 )?'out of memory'"
  advice: It ran out of GPU memory, which --mem does not raise. @LARGER_GPUS@

- name: gpus-hidden
  kind: gpu
  if: hides-all-gpus
  patterns: &no-gpu
    - 'No CUDA GPUs are available|no CUDA-capable device is detected|CUDA_ERROR_NO_DEVICE'
    - 'ProcessGroupNCCL is only supported with GPUs|No supported gpu backend found'
    - 'Unable to proceed, no GPU resources available'
    - 'deserialize object on a CUDA device but torch\.cuda\.is_available\(\) is False'
  advice: &own-devices >-
    Its script sets @VISIBLE_DEVICES@, which hides GPUs that the job was given. Slurm sets that variable itself, and
    numbers a job's GPUs from 0, so remove the setting.

- name: gpu-not-asked
  kind: gpu
  if: no-gpus
  patterns: *no-gpu
  advice: It found no GPU. Ask for one with --gpus=1.

- name: gpu-not-seen
  kind: gpu
  patterns: *no-gpu
  advice: >-
    It found no GPU, although the job had one. See whether the program sets CUDA_VISIBLE_DEVICES, which Slurm has
    set already, whether its step was started without GPUs, and whether it was built with CUDA.

- name: gpu-number-hidden
  kind: gpu
  if: hides-gpus
  patterns: &no-such-gpu
    - 'invalid device ordinal|CUDA_ERROR_INVALID_DEVICE\b|cudaErrorInvalidDevice\b'
    - 'device >= 0 && device < num_gpus'
    - 'You requested gpu: .*\n.*But your machine only has'
  advice: *own-devices

- name: gpu-number-bound
  kind: gpu
  script: &binds-gpus '^(?:#SBATCH|[^#\n]*)[^#\n]*--(?:gpus-per-task|ntasks-per-gpu|gpu-bind(?![= ]none))'
  if: several-tasks
  patterns: *no-such-gpu
  advice: >-
    It used a GPU number that its task does not have. With --gpus-per-task or --gpu-bind, each task sees only its own
    GPU, as number 0, whatever its local rank. Use device 0, or ask with --gpus-per-node, so that every task sees all.

- name: gpu-number
  kind: gpu
  patterns: *no-such-gpu
  advice: >-
    It used a GPU number that it does not have. A job sees only its own GPUs, numbered from 0 on each node. Start no
    more processes on a node than it has GPUs there, and choose the device by the local rank.

- name: cuda-build
  kind: cuda
  patterns: ['Torch not compiled with CUDA enabled', "Distributed package doesn't have NCCL built in"]
  advice: Its PyTorch was built without CUDA. Install a build for CUDA in its environment.

- name: cuda-kernel-image
  kind: cuda
  patterns: ['no kernel image is available for execution']
  advice: >-
    Its program has no code for this model of GPU. Install a build that supports the GPU, or ask for another type with
    --gpus=TYPE:1.

- name: cuda-driver-old
  kind: cuda
  patterns: ['CUDA driver version is insufficient', 'The NVIDIA driver on your system is too old']
  if: gpus
  advice: >-
    Its program was built for a newer CUDA than the node's driver supports. Install a build for the CUDA version that
    nvidia-smi shows in a job, or an older one.

# NCCL, and PyTorch's distributed training

- name: nccl-same-gpu
  kind: nccl
  patterns: ['Duplicate GPU detected', 'Multiple Ranks are using the same GPU']
  advice: >-
    Two ranks used the same GPU, which NCCL refuses. Start one process for each GPU of a node, and have each choose the
    device of its local rank before the first collective call.

- name: nccl-interface
  kind: nccl
  patterns: ['Bootstrap : no socket interface found']
  advice: >-
    NCCL found no network interface to use. Remove NCCL_SOCKET_IFNAME from the script, since interfaces have other names
    on each cluster.

- name: nccl-infiniband
  kind: nccl
  patterns:
    - 'NET/IB ?: Got (?:completion|CQE) '
    - 'Call to ibv_(?:reg_mr\w*|create_cq|create_qp|modify_qp) failed'
  advice: >-
    NCCL failed on the InfiniBand or RoCE network. Remove any NCCL_IB_ settings and 'ulimit -l' from the script. If it
    has none and no other rank failed first, report the job with 'tarn request new help'.
  portal_advice: >-
    NCCL failed on the InfiniBand or RoCE network. Remove any NCCL_IB_ settings and 'ulimit -l' from the script. If it
    has none and no other rank failed first, report the job.
  portal_next: help

- name: nccl-timeout
  kind: nccl
  is_symptom: true
  patterns: ['Watchdog caught collective operation timeout']
  advice: >-
    NCCL gave up waiting for a rank. One rank had died, had skipped a collective call, or was busy for too long by
    itself, as with saving or preparing data. Look at what each rank did last.

- name: nccl-error
  kind: nccl
  is_symptom: true
  patterns:
    - 'nccl(?:System|Internal|UnhandledCuda|Remote|InvalidUsage|InvalidArgument)(?:Error)?: '
    - 'NCCL error in: .*\n.*\n.*\KLast error:$'
    - 'NCCL error(?: in)?: |NCCL communicator was aborted'
  advice: >-
    NCCL failed, often because another rank had failed first. If none had, run it again with NCCL_DEBUG=WARN, which
    makes NCCL print the reason.

- name: rank-lost
  kind: rank
  is_symptom: true
  patterns:
    - '(?:gloo|pair\.cc).*(?:Connection (?:closed|reset) by peer|Read error)'
    - 'DistNetworkError: (?:Connection reset by peer|[Ff]ailed to recv|Broken pipe)'
  advice: A rank lost its connection to another, which had ended before it. The first rank to fail has the cause.

- name: rendezvous-timeout
  kind: rank
  is_symptom: true
  patterns:
    - 'Error: Timed out after \d+ seconds waiting for clients'
    - 'Error: The client socket has (?:timed out|failed to connect)'
    - 'Timed out initializing process group|Rendezvous(?:Timeout|Connection)Error(?::|$)'
  advice: >-
    Its ranks did not all meet. Start the program with srun, so that it runs on every node, and check that the world
    size is the number of processes, and that MASTER_ADDR is the job's first node.

- name: rank-variables
  kind: rank
  patterns:
    - 'environment variable (RANK|WORLD_SIZE|MASTER_ADDR|MASTER_PORT) expected, but not set'
    - "KeyError: '(LOCAL_RANK|RANK|WORLD_SIZE)'"
  advice: >-
    Its program needs \1, which torchrun sets and srun does not. Start it with torchrun, or set the variables from
    Slurm's; 'tarn guide multi-node' shows how.
  portal_advice: >-
    Its program needs \1, which torchrun sets and srun does not. Start it with torchrun, or set the variables from
    Slurm's.
  portal_next: guide/multi-node

- name: lightning-tasks
  kind: rank
  patterns:
    - 'You set `(?:devices|num_nodes)=\d+` in Lightning, but the number of'
    - 'You set `--ntasks=\d+` in your SLURM bash script'
  advice: >-
    Lightning's settings do not fit the job. Ask for --nodes as its num_nodes and --ntasks-per-node as its devices,
    leave --ntasks out, and start the program with srun.

- name: lightning-waiting
  kind: rank
  if: unstarted-tasks
  patterns: ['Initializing distributed: GLOBAL_RANK: 0, MEMBER: 1/(?!1\b)(\d+)(?![\s\S]*processes registered)']
  advice: >-
    Lightning waited for \1 ranks, and only the first was started. In a job with several tasks it leaves that to Slurm,
    so write srun before the command.

# PyTorch's DataLoader

- name: dataloader-killed
  kind: dataloader
  patterns: ['DataLoader worker \(pid \d+\) is killed by signal: Killed']
  advice: >-
    A DataLoader worker was killed, which usually means that the job ran out of memory. Each worker holds its own batches,
    and in time a copy of the dataset's Python objects. Ask for more with --mem, or lower num_workers.

- name: dataloader-crashed
  kind: dataloader
  patterns: ['DataLoader worker \(pid \d+\) is killed by signal: (?:Segmentation|Abort|Floating|Illegal)']
  advice: >-
    A DataLoader worker crashed in a library that the dataset calls. Run it with num_workers=0 and python -X faulthandler
    to see where.

- name: dataloader-cuda
  kind: dataloader
  patterns: ['Cannot re-initialize CUDA in forked subprocess']
  advice: >-
    A forked process, such as a DataLoader worker, used CUDA. Keep the dataset's tensors on the CPU and move each batch
    in the training loop, or start the processes with "spawn".

- name: dataloader-timeout
  kind: dataloader
  patterns: ['DataLoader timed out after']
  advice: >-
    A DataLoader worker took longer for a batch than the DataLoader's timeout. Copy the data to $SLURM_TMPDIR first, ask
    for a core for each worker, or raise that timeout.

- name: dataloader-exception
  kind: dataloader
  is_symptom: true
  patterns: ['Caught (\w{1,60}) in DataLoader worker process']
  advice: >-
    The dataset's own code raised \1 in a DataLoader worker. With num_workers=0 it fails in the main process, where a
    debugger can reach it.

- name: dataloader-exited
  kind: dataloader
  is_symptom: true
  patterns: ['DataLoader worker \(pid(?:\(s\))? [\d, ]+\) exited unexpectedly']
  advice: >-
    A DataLoader worker ended without an exception. Run it with num_workers=0 to see why. If that works, the workers
    probably needed more memory.

# Hugging Face

- name: hf-gated
  kind: hugging-face
  patterns: ['You are trying to access a gated repo|Cannot access gated repo|GatedRepoError: |is a gated dataset on the Hub']
  advice: >-
    The model or dataset is gated. Accept its terms on its page at Hugging Face, and give the job your token: run
    'hf auth login' with the job's HF_HOME, or set HF_TOKEN.

- name: hf-not-found
  kind: hugging-face
  patterns:
    - 'is not a local folder and is not a valid model identifier|RepositoryNotFoundError: '
    - "DatasetNotFoundError: Dataset '.*' doesn't exist on the Hub"
  advice: >-
    Hugging Face has no such repository, or it is private and the job has no token for it. Check the name, and set
    HF_TOKEN or run 'hf auth login'.

- name: hf-local-path
  kind: hugging-face
  patterns: ["Repo id must (?:be in the form|use alphanumeric).*: '(?:/|\\./|\\.\\./|~)"]
  advice: >-
    The directory that it gave as a model does not exist on the node, so Hugging Face took the path for the name of a
    repository. Check the path.

- name: hf-cache-not-writable
  kind: hugging-face
  patterns:
    - 'PermissionError: .*(?:/models--|/datasets--|/\.locks\b|/huggingface\b)'
    - 'PermissionError at \S+ when downloading'
  advice: >-
    It cannot write in Hugging Face's cache, which may be another user's. Leave HF_HOME and HF_HUB_CACHE as the job gets
    them, and give a shared model by the path of its directory.

# transformers reports this one as a failure to connect, so it has the same kind as that.
- name: hf-rate-limit
  kind: network
  patterns: ['HfHubHTTPError: .*\n?.*\b429 (?:Client Error|Too Many)', '\b429 Client Error: .*huggingface\.co']
  advice: >-
    Hugging Face refused it for making too many requests. Download once, and then run the jobs with HF_HUB_OFFLINE=1. A
    token in HF_TOKEN raises the limit.

- name: hf-remote-code
  kind: hugging-face
  patterns: ['Please (?:pass the argument|set the option) `trust_remote_code=True`']
  advice: >-
    The model brings its own code, and a job cannot answer the question whether to run that. If you trust its
    publisher, pass trust_remote_code=True.

- name: hf-model-type
  kind: hugging-face
  patterns: ['has model type `([\w.-]{1,60})` but Transformers does not recognize this architecture']
  advice: Its version of transformers does not know models of the type \1. Install a newer one in its environment.

- name: hf-broken-weights
  kind: hugging-face
  patterns: ['SafetensorError: Error while deserializing header', 'PytorchStreamReader failed reading zip archive']
  advice: >-
    A file of weights is incomplete, as after a download or a save that was cut short, or a git clone without git-lfs.
    Fetch it again, or use an earlier checkpoint.

- name: hf-offline
  kind: network
  patterns: ['outgoing traffic has been disabled|OfflineModeIsEnabled: |[Oo]ffline mode is enabled\. To disable']
  advice: >-
    Hugging Face was told to stay offline, and the files are not in its cache. Download them first, with the same HF_HOME
    as the job has, or give the path of a directory that holds them.

- name: hf-unreachable
  kind: network
  patterns:
    - "We couldn't connect to '.*' to load (?:this|the) (?:file|model)"
    - 'LocalEntryNotFoundError: |ConnectionError: Couldn.t reach .* on the Hub'
  advice: >-
    It could not reach Hugging Face, and the files are not in its cache. Download them on a login machine first, with the
    same HF_HOME as the job has. 'tarn guide internet' says what jobs can reach.
  portal_advice: >-
    It could not reach Hugging Face, and the files are not in its cache. Download them on a login machine first, with
    the same HF_HOME as the job has.
  portal_next: guide/internet

# DeepSpeed

- name: deepspeed-no-toolkit
  kind: deepspeed
  patterns:
    - 'CUDA_HOME does not exist, unable to compile|CUDA_HOME environment variable is not set'
    - "No such file or directory: '[^']*/bin/nvcc'"
  advice: >-
    It compiles CUDA code as it starts, as DeepSpeed does, and found no CUDA toolkit. Load a cuda module of the version
    that PyTorch was built with, or install cuda-nvcc in its environment and set CUDA_HOME.

- name: deepspeed-toolkit-version
  kind: deepspeed
  patterns: ['does not match the version torch was compiled with ([\d.]{1,8}), unable to compile']
  advice: DeepSpeed compiles its operations with a CUDA toolkit that does not fit PyTorch. Load the module of CUDA \1.

- name: deepspeed-build
  kind: deepspeed
  is_symptom: true
  patterns:
    - "Error building extension '([\\w.]{1,60})'"
    - 'Unable to JIT load the (\w{1,60}) op'
    - 'torch_extensions/\S*/(\w{1,60})\.so: cannot open shared object'
  advice: >-
    The extension \1, which DeepSpeed or PyTorch compiles at its first use, could not be built. It needs ninja, and a
    compiler that suits its CUDA. Remove its directory in ~/.cache/torch_extensions before you try again.

- name: deepspeed-batch-size
  kind: deepspeed
  patterns: ['train_batch_size is not equal to micro_batch_per_gpu \* gradient_acc_step \* world_size']
  advice: >-
    DeepSpeed's train_batch_size does not fit the number of ranks that were started. Leave it out of the configuration,
    and DeepSpeed works it out from the batch size for each GPU.

- name: deepspeed-hostfile
  kind: deepspeed
  patterns: ['Num nodes is >1 but no extra nodes available via hostfile', 'launcher .pdsh. not installed']
  advice: >-
    DeepSpeed's own launcher does not learn the job's nodes from Slurm. Start torchrun on each node with srun in its
    place; 'tarn guide multi-node' shows how to start a program on every node.
  portal_advice: >-
    DeepSpeed's own launcher does not learn the job's nodes from Slurm. Start torchrun on each node with srun in its
    place.
  portal_next: guide/multi-node

- name: deepspeed-world-size
  kind: deepspeed
  patterns: ["Automatic adjustment of ZeRO's optimizer state partitioning with a new world size"]
  advice: >-
    Its ZeRO checkpoint was saved with another number of GPUs. Ask for as many as then, or convert it to a universal
    checkpoint with DeepSpeed's ds_to_universal.py.

- name: deepspeed-loss-scale
  kind: deepspeed
  patterns: ['Current loss scale already at minimum']
  advice: >-
    Its gradients kept overflowing in fp16, so DeepSpeed stopped. Train in bf16 if the GPU has that, or lower the
    learning rate.

- name: rank-killed
  kind: killed
  is_symptom: true
  patterns: ['exits with return code = -9$', 'failed \(exitcode: -9\)']
  advice: >-
    One of its processes was killed, which usually means that the job ran out of memory. Each rank loads the model into
    memory first, and offloading to the CPU takes more. Ask for more with --mem.

# The most general ones

- name: python-package
  kind: python
  patterns: ["ModuleNotFoundError: No module named '([\\w.]{1,80})'"]
  advice: Python lacks the package \1. Load its module, or activate its environment, in the script.

- name: command-not-found
  kind: command
  patterns: [': command not found', ': \d+: \S+: not found', '^fish: Unknown command']
  advice: A command was not found. Load the module that has it, or give its path.

- name: no-internet
  kind: network
  if: no-internet
  patterns:
    - 'Connection refused|Network is unreachable|No route to host|Could not resolve host|Failed to connect to'
    - "Couldn't connect to server|Failed to establish a new connection|unable to resolve host"
    - 'Failed to establish a new connection.*\n\KERROR: Could not find a version'
  unless: 'localhost|127\.0\.0\.1|::1\b|gloo|c10d|NCCL|socket\w*Connect|^ssh: '
  advice: >-
    It may have tried to reach the internet, which jobs here cannot do directly. Download on a login machine before you
    submit.
