#!/usr/bin/env bats
# `tarn why`, with each cause provoked. Only what CUDA, NCCL and DeepSpeed would print is a stand-in.
# shellcheck disable=SC2016 # the jobs expand their own variables
# shellcheck disable=SC2030,SC2031 # ends_with runs in each test's own process
load helpers
load ../failures/failures

setup_file() {
    [ "$(id -u)" = 0 ] || return 0
    cat >"$BATS_FILE_TMPDIR/site.yaml" <<'END'
version: 1
name: lab
nodes:
  n: {names: n1, cores: 8, memory: 8 GB, gpus: 4}
  aside: {names: n2, cores: 8, memory: 8 GB}
  spare: {names: n3, cores: 8, memory: 8 GB}
scheduling:
  max_gpus_per_user: 3
  partitions:
    main: {nodes: n, default: true}
    aside: {nodes: aside, max_running_per_user: 1}
    spare: {nodes: spare}
storage: {scratch: {quota: 5 MB}}
network: {internet: allow-list}
END
    start_rehearsal_with "$ROOT/tests/e2e/mount-btrfs shared/scratch" "$BATS_FILE_TMPDIR/site.yaml"
    as root rm -f /usr/sbin/sendmail
    # The shortest limit is a minute, which the other tests use.
    as demo2 sbatch --parsable -p spare -t 1 --wrap 'sleep 600' >"$BATS_FILE_TMPDIR/slow"
    as demo2 sbatch --parsable -p spare -t 1 -n 3 >"$BATS_FILE_TMPDIR/lame" <<'END'
#!/bin/bash
srun python3 -c 'import os, time; 1 / (2 - int(os.environ["SLURM_PROCID"])); time.sleep(600)'
END
}

teardown_file() { stop_rehearsal; }
setup() { need_root; }
teardown() {
    [ "$(id -u)" = 0 ] || return 0
    as root scancel --partition=main
    as root scancel --user=demo1
    eventually 60 main_is_empty
}

main_is_empty() { [ -z "$(user squeue -hp main)" ]; }
start() { submit "${@:2}" <<<"#!/bin/bash"$'\n'"$1" 2>/dev/null; }
says() { [[ $(user tarn why "$1") == *"$2"* ]] || { user tarn why "$1" >&2 && false; }; }

# ends_with WORDS SCRIPT OPTION...
ends_with() {
    job=$(start "${@:2}")
    eventually 60 has_ended "$job"
    says "$job" "$1"
}

@test "a waiting job: who is ahead, when it starts, and a smaller request that does start" {
    holder=$(as demo2 sbatch --parsable -t 2:00:00 --gpus=3 -c1 --mem=1G --wrap 'sleep 600')
    await_state "$holder" RUNNING
    first=$(occupy -t 5:00:00 --gpus=2 -c1 --mem=1G)
    second=$(occupy -t 5:00:00 --gpus=3 -c1 --mem=1G)
    eventually 60 says "$first" "It is expected to start by"
    says "$first" "first in line"
    says "$first" "1 job runs on its nodes: demo2 (1)"
    says "$second" "1 job is ahead of it, by fair share and age: demo1 (1)"
    read -ra smaller < <(user tarn why "$second" | sed -n 's/^It could start now, on n1, with: //p')
    contains "${smaller[*]}" "--gres=gpu:1 --time=01:"
    await_state "$(occupy -c1 --mem=1G "${smaller[@]}")" RUNNING
    says "$first" "nothing that it needs is free"
}

@test "a waiting job: limits, holds, dependencies, maintenance and drained nodes" {
    running=$(occupy -t 5 --gpus=2 -c1)
    await_state "$running" RUNNING
    job=$(occupy --gpus=2 -c1)
    eventually 30 says "$job" "A user may hold 3 GPUs at once. demo1 holds 2, and this job asks for 2."
    says "$job" "With --gpus=1"
    job=$(occupy --hold)
    says "$job" "scontrol release $job"
    as root scontrol hold "$job"
    read -ra ask < <(user tarn why "$job" | sed -n "s/.*holds it; ask with '\(.*\)'.*/\1/p")
    user "${ask[@]}" "Held" --reason "It is job $job."
    eventually 30 says "$(occupy --dependency="afterok:$running")" "afterok:$running"
    dependent=$(occupy --dependency="afterok:$running")
    as root scancel "$running"
    eventually 60 says "$dependent" "a job that this one depends on"
    says "$running" "cancelled by root, an administrator"
    user scancel "$job"
    says "$job" "cancelled before it started by demo1, its owner"
    job=$(occupy)
    await_state "$job" RUNNING
    as root scontrol requeuehold "$job"
    eventually 60 says "$job" "was requeued, and is held. To try again: scontrol release $job"
    user scontrol release "$job"
    user scancel --me
    name=$(tarn maintenance --nodes n1 --from 'in 3h' --for 1h --json | jq -r .name)
    job=$(occupy -t 4:00:00)
    eventually 30 says "$job" "There is maintenance of n1"
    says "$job" "with: --time=02:50:00"
    tarn maintenance cancel "$name"
    tarn node drain n1 --reason fans
    eventually 30 says "$(occupy)" "fans"
    tarn node resume n1
}

@test "an ended job: memory, CUDA, a blocked domain, a full quota, its output, a signal" {
    ends_with "ran out of memory: it asked for 100 MB, and its peak was" 'tail /dev/zero' --mem=100
    says "$job" "--mem=200M"
    ends_with "but something failed in it" 'srun tail /dev/zero; true' --mem=100
    says "$job" "ran out of memory"
    ends_with "ran out of GPU memory" 'seq 500000; echo "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2 GiB" >&2; exit 1' \
        -o 'a b=%x.%4j.out' -J $'odd\nname' --chdir=/home/demo1/..//demo1 -e 'é-%J.err'
    ends_with FAILED 'curl -f https://data.example.net/'
    eventually 30 says "$job" "tarn net request data.example.net"
    ends_with "Disk quota exceeded" 'dd if=/dev/urandom of=$SCRATCH/big bs=1M count=30 conv=fsync'
    shows_signature quota "$job"
    user rm /scratch/demo1/big
    ends_with "Slurm could not make that directory" true -o /usr/missing/%j.out
    ends_with "Its messages are in /home/demo1/missing/" false -o missing/%j.out
    ends_with "Segmentation fault" 'kill -SEGV $$'
    ends_with "status 139, which stands for signal 11" 'sh -c "kill -SEGV \$\$"'
    ends_with "failed, with status 3. Its messages are in /home/demo1/slurm-" 'exit 3'
}

@test "each signature is found in a job that provokes it (stand-ins for CUDA, NCCL and DeepSpeed)" {
    judge_failures 200 'real/*.sh stand-in/*.sh'
}

@test "the last error is shown safely, to its owner alone, in its mail and for an array" {
    user tee load.py <<<'raise RuntimeError("\a<b>shard</b> of https://me:hunter2@example.org")'
    ends_with "The last error in its output (load.py, line 1) is: RuntimeError: ?<b>shard</b> of https://me:***@example.org" \
        'head -c 100000 /bin/bash; echo; python3 load.py' --mail-type=FAIL
    last=$(user tarn why --json "$job" | jq -r '.findings[] | select(.kind == "last-error").text')
    eventually 30 bash -c '"$0" outbox list --json | jq -r ".[].body" | grep -F "$1"' "$BUILD/tarn" "${last:?}"
    [[ $(as demo2 tarn why "$job") != *shard* ]]
    ends_with "2 tasks FAILED (1-2). The first: Its last command failed" \
        'n=$SLURM_ARRAY_TASK_ID; ((n < 3)) && exec cat part-$n; ((n < 5)) && echo "KeyError: $n" || echo "OSError: 5"; false' --array=1-5
    says "$job" "2 tasks FAILED (3-4)"
    says "$job" "is: OSError: 5"
    says "$job" "is: cat: part-1: No such file or directory"
}

@test "a failed module load shows in a job that completed, to its owner alone and in its mail" {
    ends_with "there is no module tensoflow" 'module load tensoflow; true' --mail-type=END
    run -0 user jobinfo "$job"
    contains "$output" "State      COMPLETED"
    contains "$output" "Output     /home/demo1/slurm-$job.out"
    equal "$(tarn why "$job")" "$(user tarn why "$job")"
    equal "$(user tarn why --json "$job" | jq -r '.findings[1].kind')" module
    eventually 30 bash -c '"$0" outbox list --json | jq -r ".[].body" | grep -F "$1"' "$BUILD/tarn" "there is no module tensoflow"
    run -0 as demo2 tarn why "$job"
    [[ $output != *tensoflow* ]]
    # Root reads as the owner, and so follows no link to what the owner cannot read; nor does a pipe hold it up.
    as root sh -c 'umask 077; echo "CUDA out of memory" >/etc/secret'
    user ln -sf /etc/secret "slurm-$job.out"
    [[ $(tarn why "$job") != *CUDA* ]]
    user sh -c "rm slurm-$job.out; mkfifo slurm-$job.out"
    says "$job" "ended as COMPLETED"
    run -1 user tarn why 99999
    contains "$output" "there is no job 99999"
    run -2 user tarn why '1;2'
    contains "$output" "name a job by its number"
}

# bats test_tags=slow
@test "what it used, with a header that sbatch takes; an array by cause; a requeued job by attempt" {
    used=$(start 'python3 -c "import time; a = bytearray(200 << 20); time.sleep(12)"' -c4 --mem=2G -t 3:00:00)
    array=$(start 'case $SLURM_ARRAY_TASK_ID in 1|2|4) tail /dev/zero ;; 5) exit 2 ;; esac' --array=1-7 --mem=100)
    requeued=$(start '((SLURM_RESTART_COUNT)) || { scontrol requeue $SLURM_JOB_ID; sleep 600; }' --mem=100)
    eventually 60 says "$requeued" "Attempt 1 ended as REQUEUED"
    eventually 60 has_ended "$array"
    says "$array" "3 tasks OUT_OF_MEMORY (1-2,4). The first: It ran out of memory"
    says "$array" "1 task FAILED (5)"
    says "$array" "3 tasks COMPLETED (3,6-7)."
    says "${array}_5" "with status 2"
    await_state "$used" COMPLETED
    run -0 user tarn why "$used"
    [[ $output =~ "Memory: a peak of 2"[0-9][0-9]" MB of its 2".*" GB" ]]
    equal "$(grep '#SBATCH' <<<"$output" | xargs)" "#SBATCH --time=00:05:00 #SBATCH --cpus-per-task=1 #SBATCH --mem=400M"
    await_state "$requeued" COMPLETED 60
    says "$requeued" "ended as COMPLETED"
    says "$requeued" "Attempt 1 ended as REQUEUED"
}

# bats test_tags=slow
@test "a job that sat idle or lost a task until its time limit, a limit on running jobs, and a node that fails" {
    slow=$(<"$BATS_FILE_TMPDIR/slow") lame=$(<"$BATS_FILE_TMPDIR/lame")
    await_state "$slow" TIMEOUT 120
    await_state "$lame" TIMEOUT 60
    run -0 as demo2 sh -c "tarn why $slow; tarn why $lame"
    contains "$output" "reached its time limit of 1m, but it sat idle"
    contains "$output" "A task died (n3: task 2: Exited with exit code 1)"
    contains "$output" "The last error in its output is: ZeroDivisionError: division by zero"
    [[ $output != *--time* ]]
    says "$slow" "is TIMEOUT. Only its owner, demo2, and root are told more."
    job=$(occupy -p aside --no-requeue)
    await_state "$job" RUNNING
    next=$(occupy -p aside)
    eventually 30 says "$next" "A user may run 1 job at once in aside"
    as root scontrol update nodename=n2 state=drain reason=smoke
    as root scontrol update nodename=n2 state=down reason=smoke
    says "$job" "A node failed under it, on n2 (n2 is now dr"
}

# bats test_tags=slow
@test "a job that was at work until its time limit is advised to ask for more, though an earlier step failed" {
    job=$(start 'srun false; srun sh -c "for i in 1 2; do sha256sum /dev/zero & done; wait"' -t 1 -c2)
    await_state "$job" TIMEOUT 150
    says "$job" "reached its time limit of 1m. Ask for more, such as --time=00:05:00"
}
