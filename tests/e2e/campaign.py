"""campaign.py TARN SEED COUNT [FAULT...]: brings COUNT faults on the rehearsal of campaign.bash while people
work there, and checks after each that nothing is lost. Prints a line for each, and then the totals as JSON."""

import collections
import json
import random
import re
import sys
import threading
import time

import campaign_features as features
from campaign_commands import CLUSTER, MACHINES, NODES, PATIENCE, attempt, cut_short, dice, eventually, portal, run, serial

SERVICES = [("head", name) for name in "munged mariadb slurmdbd slurmctld slurmctld agent accountd storaged sshd login "
            "node-probe alerts monitor sampler portal nginx".split()]
SERVICES += [("n1", name) for name in "munged slurmd agent relay sshd alerts monitor sampler gpu-meter".split()]
# A held job has priority 0, under any of several reasons.
UNHELD = "squeue -h -o '%Q %i %T %r' | grep -v '^0 ' || true"

JOB = r"""#!/bin/bash
exec {claim}>/run/claims/gpu$SLURM_JOB_GPUS
flock -n $claim || echo "job $SLURM_JOB_ID got GPU $SLURM_JOB_GPUS of $SLURMD_NODENAME" >>twice
srun sh -c 'mkdir -p $SLURM_TMPDIR/work; sleep "$0"' "$1" {claim}>&- && echo $SLURM_JOB_ID >>ended
"""

# A FUSE mount that nobody serves: whatever touches it waits.
HANG = """
import ctypes, os, sys, time
device, libc = os.open("/dev/fuse", os.O_RDWR), ctypes.CDLL(None)
options = f"fd={device},rootmode=40000,user_id=0,group_id=0,allow_other"
assert libc.mount(b"hung", b"/scratch", b"fuse", 0, options.encode()) == 0
time.sleep(float(sys.argv[1]))
libc.umount2(b"/scratch", 2)
"""

stopping = threading.Event()
# What was acknowledged, and when it was asked for.
jobs, files, requests, users = [], {}, {}, {}


def submit_job(own):
    if attempt(UNHELD, limit=20).stdout.count("PENDING") < 4:
        done = attempt(f"sbatch --parsable -o /dev/null -t5 -N{own.choice([1, 1, 2])} --gres=gpu:1 job.sh {own.randint(0, 4)}",
                       user="demo1")
        jobs.extend(done.stdout.split() if done.returncode == 0 else [])


def log_in(own):
    name = f"f{next(serial)}"
    if attempt(f"ssh {own.choice(['head', 'login1'])} 'echo {name} >files/{name}'", "outside", "demo1", limit=20).returncode == 0:
        files[name] = True


def use_portal(own):
    name, asked = f"f{next(serial)}", time.time()
    if own.random() < 0.96:
        if portal(f"/files/content?path=files/{name}", "-XPUT", "--data-binary", name + "\n") is not None:
            files[name] = True
    elif made := portal("/requests", "--data", json.dumps({"kind": "help", "subject": name})):
        requests[name] = asked
        portal(f"/requests/{made['result']['id']}/close", "--data", "{}")


def keep_doing(work, seed):
    own = random.Random(seed)
    while not stopping.wait(own.uniform(0.5, 2.5)):
        work(own)


def kill_daemon():
    machine, name = dice.choice(SERVICES)
    run(f"kill -9 $(cat {CLUSTER}/run/services/{name}/pid)", machine)
    return f"{name} on {machine}"


def kill_every_daemon():
    """Their children are spared, and s6 alone must bring each back."""
    machine = dice.choice(["head", "head", *NODES])
    run(f"kill -9 $(cat {CLUSTER}/run/services/*/pid)", machine)
    time.sleep(1)
    eventually(lambda: (done := attempt("tarn status", machine)).returncode and done.stdout, 60)
    return machine


def kill_controller():
    jobs.extend(run("for _ in {1..10}; do sbatch --parsable -o /dev/null -t1 --wrap 'echo $SLURM_JOB_ID >>ended'; done",
                    user="demo1").split())
    time.sleep(dice.choice([0, 0.5, 3]))
    run("pkill -9 -x slurmctld")


def kill_machine():
    machine = dice.choice(MACHINES)
    attempt("kill -9 -1", machine)
    time.sleep(1)
    run("tarn up", machine)
    return machine


def kill_up():
    machine = dice.choice(MACHINES)
    run("tarn down", machine)
    said = cut_short("tarn up", 3 if machine == "head" else 0.8, machine)
    run("tarn up", machine)
    return f"on {machine}, {said}"


def kill_apply():
    run(f"sed -i 's/KillWait: [0-9]*/KillWait: {10 + next(serial) % 20}/' /etc/tarn/site.yaml")
    return cut_short("tarn apply", 4)


def kill_upgrade():
    said = cut_short("tarn upgrade", 6)
    run("rm -rf /var/lib/tarn/backups/2*")
    return said


def kill_key_rotate():
    return cut_short("tarn key rotate", 4)


def kill_join():
    def invitation():
        return json.loads(run("tarn node invite --json login1"))[0]["invitation"]

    run("tarn node remove login1")
    eventually(lambda: attempt(f"test ! -e {CLUSTER}", "login1").returncode and "login1 has not left")
    said = cut_short(f"tarn join <<<{invitation()}", 2.5, "login1")
    if attempt("tarn status", "login1").returncode:
        again = attempt(f"tarn join <<<{invitation()}", "login1")
        assert again.returncode == 0 or "is already login1" in again.stderr, again.stderr
        if "'tarn up' finishes" in again.stderr:
            run("tarn up", "login1")
    return said


def list_users():
    return {user["email"] for user in json.loads(run("tarn user list --json"))}


def kill_import():
    pupils, asked = {f"p{next(serial)}@example.org" for _ in range(8)}, time.time()
    run("cat >/tmp/class.csv", text="email\n" + "\n".join(pupils))
    said = cut_short("tarn project import general /tmp/class.csv", 0.4)
    enrolled = pupils & list_users()
    assert enrolled in (pupils, set()), "a part of the class was enrolled"
    users.update(dict.fromkeys(enrolled, asked))
    return said


def kill_purge():
    listing = "cd $SCRATCH; find . -name .tarn-trash -prune -o -type f -print | sort"
    before = run(listing, user="demo2")
    said = []
    for is_run_again in (False, True):
        run("tarn purge --as-of 'in 61 days'")
        eventually(lambda: "/scratch/demo2" in run("tarn outbox list --json") and "the purge's warning is unsent")
        said.append(cut_short("tarn purge --as-of 'in 70 days'", 0.5))
        if is_run_again:
            run("tarn purge --as-of 'in 70 days'")
            assert not run(listing, user="demo2"), "the next purge left what was due"
        attempt("tarn purge undo", user="demo2")
        assert run(listing, user="demo2") == before, "the purge lost a file"
    return ", then ".join(said)


def kill_backup():
    command = dice.choice(["tarn backup", "tarn head backup"])
    said = cut_short(command, 3)
    run(f"{command}; test ! -e {CLUSTER}/stage; tar -tf /var/lib/tarn/backups/latest.tar.gz")
    return f"{command}, {said}"


def fill(machine, directory, meanwhile=":"):
    run(f"""trap 'rm {directory}/filler*' EXIT
        for _ in 1 2; do cat /dev/zero >>{directory}/filler || true; sleep 1; done
        {meanwhile}; sleep {dice.randint(3, 10)}""", machine)


def fill_state():
    name = dice.choice(["", "", "slurmctld", "mariadb", "accountd"])
    fill("head", "/var/lib/tarn", f"kill -9 $(cat {CLUSTER}/run/services/{name}/pid)" if name else ":")
    return name and f"and kill {name}"


def fill_log():
    fill("head", f"{CLUSTER}/log")


def fill_local():
    fill("n1", "/var/tmp")


def cut_off():
    machine, seconds = dice.choice(["head", *NODES]), dice.randint(3, 25)
    run(f"""trap 'nft delete table inet cut' EXIT
        nft 'table inet cut {{ chain i {{ type filter hook input priority -9; iif != lo drop; }}; }}'; sleep {seconds}""", machine)
    return f"{machine} for {seconds} s"


def hang_mount():
    machine, seconds = dice.choice(["head", *NODES]), dice.choice([5, 30])
    run(f"(sleep 1; exec /var/lib/tarn/cluster/run/etc/tarn-monitor round) >/dev/null 2>&1 & python3 - {seconds}", machine, text=HANG)
    return f"on {machine} for {seconds} s"


def lose_database():
    began = time.time() - 30
    run("tarn head backup")
    lost = dice.choice(["database", "store/store.db"])
    run(f"rm -r {CLUSTER}/{lost}")
    # What came after the backup goes with the store.
    return lost, lambda: [records.pop(key) for records in (requests, users) for key, asked in list(records.items())
                          if asked > began and lost != "database"]


FAULTS = [kill_daemon] * 3 + [kill_every_daemon, kill_controller, kill_machine, kill_up, kill_apply, kill_upgrade,
                              kill_key_rotate, kill_join, kill_import, kill_purge, kill_backup, fill_state, fill_log,
                              fill_local, cut_off, hang_mount, lose_database, *features.FAULTS]


def examine():
    done = attempt("tarn doctor --json")
    return json.loads(done.stdout)["findings"] if done.stdout else [{"what": done.stderr, "remedy": ""}]


def heal():
    """Runs the machines' timers early and, if that is not enough, doctor's remedies. Gives the remedies."""
    began, remedies = time.monotonic(), []
    time.sleep(1.5)
    while findings := examine():
        waited = time.monotonic() - began
        assert waited < 2 * PATIENCE, f"not healed after {remedies}: {findings}"
        findings.sort(key=lambda finding: "is gone" not in finding["what"])
        first = findings[0]
        named = re.search("run '([^']+)'", first["remedy"])
        if named and (waited > 75 or "is gone" in first["what"]):
            remedies.append(f"{named[1]} ({first['machine']}: {first['what']})")
            attempt(named[1], "head" if first["kind"] == "node" else first["machine"])
        for machine in MACHINES:
            attempt(f"touch -cd '-2 min' {CLUSTER}/run/heard; /var/lib/tarn/cluster/run/etc/tarn-monitor round", machine)
        time.sleep(1)
    return remedies


def find_lost_jobs():
    acknowledged = list(jobs)
    assert len(set(acknowledged)) == len(acknowledged), "a job id was given twice"
    queued = run("squeue -h -t all -o %i").split()
    recorded = attempt("sacct -anXP -S now-1days -o jobid").stdout.split()
    told = [notice["job"] for notice in json.loads(run("tarn resubmit --json", user="demo1"))]
    ended = collections.Counter(run("cat ended", user="demo1").split())
    accounted.update(queued, recorded, told)
    # Slurm's own requeue, after a node's failure, shows in the job's record.
    requeued.update(attempt("sacct -anXPD -S now-1days -E now -s RQ,NF -o jobid").stdout.split())
    missing = set(acknowledged) - accounted - set(ended)
    again = {job for job, count in ended.items() if count > 1} - set(told) - requeued
    return (missing and f"jobs are lost: {missing}") or (again and f"jobs ran twice unnoticed: {again}")


def find_leftovers():
    left = [(node, run("ls /var/tmp/tarn", node).split()) for node in NODES]
    live = run("squeue -h -t R,CG,CF -o %i").split()
    strays = [(node, name) for node, names in left for name in names if name.isdigit() and name not in live]
    return strays and f"directories of ended jobs: {strays}"


def find_untruth():
    status = portal("/status?brief=1")
    ailing = status and [service for service in status["services"] if service["state"] != "up"]
    return (not status or ailing) and f"the status page says {ailing} of a sound cluster"


def check():
    eventually(find_lost_jobs, 30)
    wanted_files, wanted_requests = set(files), set(requests)
    assert not run("cat twice", user="demo1"), "a GPU was given twice"
    found = run("cd files; grep -r . || true", user="demo1").split()
    assert not {f"{name}:{name}" for name in wanted_files} - set(found), "a file is lost"
    assert not wanted_requests - {each["subject"] for each in json.loads(run("tarn request list --json"))}, "a request is lost"
    assert not set(users) - list_users(), "a user is lost"
    names = " ".join(email.split("@")[0] for email in users)
    eventually(lambda: attempt(f"/var/lib/tarn/cluster/run/etc/tarn-monitor round; getent passwd demo1 {names}", "n2").returncode and "n2 lacks a user")
    eventually(find_leftovers)
    eventually(find_untruth)
    run("srun -N2 -t1 true", user="demo1")
    features.check()


accounted, requeued = set(), set()
for machine in MACHINES:
    # The host's own login scripts for root need not survive being killed.
    run("touch ~/.bash_profile; mount --bind /dev/null ~/.bash_profile", machine)
run("cat >job.sh; mkdir -p files; touch twice ended", user="demo1", text=JOB)
run("cd $SCRATCH; for i in {1..200}; do mkdir -p run$i; echo $i >run$i/model.pt; done", user="demo2")
for node in NODES:
    run("mkdir -pm 1777 /run/claims", node)
features.start()
run("tarn head backup")
crowd = [threading.Thread(target=keep_doing, args=(work, dice.random())) for work in (submit_job, log_in, use_portal)]
for person in crowd:
    person.start()
by_name = {fault.__name__: fault for fault in FAULTS}
chosen, deck, totals = [by_name[name] for name in sys.argv[4:]] or FAULTS, [], collections.Counter()
try:
    for number in range(1, int(sys.argv[3]) + 1):
        deck = deck or dice.sample(chosen, len(chosen))
        fault, began = deck.pop(), time.monotonic()
        print(number, fault.__name__, end=" ", flush=True)
        detail = fault() or ""
        detail, after = detail if isinstance(detail, tuple) else (detail, list)
        print(detail, end=" ", flush=True)
        remedies = heal()
        after()
        check()
        totals["with a remedy" if remedies else "healed"] += 1
        print(f"({time.monotonic() - began:.0f} s)", *remedies, flush=True)
except AssertionError:
    print(attempt(f"squeue -o '%i %T %r %M %N'; sinfo -NO nodelist,statecomplete,reason:80; tail -n 25 {CLUSTER}/log/slurmctld/current").stdout)
    raise
finally:
    stopping.set()
    for person in crowd:
        person.join()
# The endpoint's job stays.
eventually(lambda: run(UNHELD).count("\n") > 1 and run(UNHELD), 3 * PATIENCE)
check()
features.finish()
print(json.dumps({**totals, "jobs": len(jobs), "files": len(files), "requests": len(requests), "users": len(users)}))
