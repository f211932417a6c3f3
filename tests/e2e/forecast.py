"""forecast.py SEED STEPS PORTAL TOKEN: compares the portal's free GPUs and waits with what real jobs get.

It runs as root on the head of the site in capacity.bats. Each step changes the cluster at random, reads the
portal, and submits jobs that are last in the queue. The last line is a JSON object that counts the results.
"""
import collections
import json
import os
import random
import ssl
import subprocess
import sys
import time
import urllib.error
import urllib.request

SEED, STEPS, PORTAL, TOKEN = sys.argv[1:]
NODES = ["n1", "n2", "n3"]
PARTITIONS = ["upto-1h", "main", "students", "whole", "preemptible"]
# Backfill plans in steps of five minutes, and the portal allows a minute for a job to leave.
TOLERANCE = 400
PATIENCE = 60 * int(os.environ.get("TARN_TEST_PATIENCE", 1))
TLS = ssl.create_default_context(cafile="/var/lib/tarn/cluster/portal/ca.pem")
TLS.check_hostname = False
os.environ["SLURM_TIME_FORMAT"] = "%s"
chance = random.Random(int(SEED))
counts = collections.Counter(disagreed=0)


def run(*words, check=True):
    return subprocess.run(words, text=True, capture_output=True, timeout=PATIENCE, check=check, cwd="/").stdout.strip()


def await_true(condition, what):
    end = time.monotonic() + PATIENCE
    while not (result := condition()):
        if time.monotonic() > end:
            sys.exit(f"not true in time: {what}\n{describe_cluster()}")
        time.sleep(0.3)
    return result


def describe_cluster():
    return "\n".join([
        run("squeue", "-O", "JobArrayID:12,Partition:12,StateCompact:4,Reason:14,StartTime:12,EndTime:12,TimeLimit:11,"
            "NodeList:8,SchedNodes:8,tres-alloc:70"),
        run("sinfo", "-N", "-O", "NodeList:4,Partition:12,Available:6,StateLong:10,CPUsState:10,AllocMem:8,GresUsed:60"),
        run("scontrol", "-o", "show", "reservation")])


def submit(*options, user="demo1"):
    """The job's id, or "" if the site refuses the request."""
    return run("runuser", "-u", user, "--", "sbatch", "--parsable", "-o", "/dev/null", *options, "--wrap", "sleep 36000", check=False)


def list_jobs():
    rows = [line.split("|") for line in run("squeue", "-h", "-o", "%A|%t|%r|%S|%N").splitlines()]
    return {row[0]: {"state": row[1], "reason": row[2], "start": row[3], "nodes": row[4]} for row in rows}


def count_backfills():
    return int(run("sdiag").split("Backfilling stats")[1].split("Total cycles:")[1].split()[0])


def settle():
    """Waits until no job is ending, and backfill has been through the whole queue since the last change."""
    await_true(lambda: all(job["state"] != "CG" for job in list_jobs().values()), "jobs have ended")
    before = count_backfills()
    def is_planned():
        # Backfill skips a queue that has not changed, and one in which no job could run.
        waiting = [job for job in list_jobs().values() if job["state"] == "PD"]
        return not waiting or count_backfills() >= before + 2 or time.monotonic() > enough
    enough = time.monotonic() + 3.5
    await_true(is_planned, "backfill has run")
    return list_jobs()


def call_portal(method, path):
    request = urllib.request.Request(f"{PORTAL}/api/v1{path}", method=method, headers={"Authorization": f"Bearer {TOKEN}"})
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=TLS))
    with opener.open(request, timeout=PATIENCE) as response:
        return json.load(response)


def read_portal():
    asked = int(time.time())
    try:
        # Any attempt to change a job makes the portal look again within a second.
        call_portal("DELETE", "/jobs/99999999")
    except urllib.error.HTTPError:
        pass
    return await_true(lambda: (view := call_portal("GET", "/nodes"))["at"] > asked and view, "the portal has looked")


def submit_random():
    partition = chance.choice(PARTITIONS + ["main"])
    minutes = chance.choice([25, 45] if partition == "upto-1h" else [95, 200, 400, 700])
    options = ["-p", partition, "-t", str(minutes)]
    options += chance.choice([["--gpus=1"]] * 3 + [
        ["--gpus=2"], ["--gpus=2"], ["-c", "3"], ["-c", "7"], ["--gpus=1", "-c", "1"], ["--gpus=1", "--mem=14G"], ["--mem=12G"],
        ["-N", "2", "--gpus-per-node=1"], ["--gpus=1", "--exclusive"], ["--gpus=1", "--array=1-3"], ["--gpus=1", "--hold"]])
    submit(*options)
    return " ".join(options)


def cancel_random():
    jobs = sorted(list_jobs())
    chosen = chance.sample(jobs, (len(jobs) + 1) // 2)
    run("scancel", "--quiet", *chosen, check=False)
    return f"cancel {len(chosen)}"


def reserve_random():
    run("scontrol", "delete", "ReservationName=test", check=False)
    options = [f"StartTime={chance.choice(['now', 'now+40minutes', 'now+150minutes'])}", "Duration=130", "Users=root",
               "Nodes=" + ",".join(chance.sample(NODES, chance.randint(1, 3))),
               "Flags=IGNORE_JOBS" + chance.choice(["", ",MAINT"])]
    run("scontrol", "create", "reservation", "ReservationName=test", *options)
    return " ".join(options)


def drain_random():
    node = chance.choice(NODES)
    run("scontrol", "update", f"NodeName={node}", "State=DRAIN", "Reason=test")
    return f"drain {node}"


def close_random():
    partition = chance.choice(PARTITIONS[1:])
    run("scontrol", "update", f"PartitionName={partition}", "State=DOWN")
    return f"close {partition}"


def reopen():
    run("scontrol", "delete", "ReservationName=test", check=False)
    for node in NODES:
        run("scontrol", "update", f"NodeName={node}", "State=UNDRAIN", check=False)
    for partition in PARTITIONS:
        run("scontrol", "update", f"PartitionName={partition}", "State=UP")
    return "reopen"


def submit_last(partition, minutes, *options):
    job = submit("-p", partition, "-t", str(minutes), "--gpus=1", "--nice=1000000", *options, user="demo2")
    assert job, f"{partition} refused a job of one GPU"
    return job


def check_wait(view):
    """Returns the kind of result, and what is wrong or None."""
    partition = chance.choice(view["partitions"])
    wait = partition["wait_seconds"]
    number = submit_last(partition["name"], partition["job_seconds"] // 60)
    job = settle()[number]
    run("scancel", number)
    told = f"the portal gave {partition['name']} a wait of {wait} at {view['at']}, and the job has {job}"
    if wait == 0:
        return "no wait", job["state"] != "R" and told
    if job["state"] == "R":
        # Slurm hides where it has planned an array's tasks, so the portal has to allow for every place.
        has_array = "_[" in run("squeue", "-h", "-t", "PD", "-o", "%i")
        return ("sooner, beside an array", None) if has_array else ("wait", told)
    if wait is None:
        return "unknown", None
    if not job["start"].isdigit():
        return "wait without a plan", None
    return "wait", int(job["start"]) > view["at"] + wait + TOLERANCE and told


def check_free(view):
    free = {node["name"]: node["free_gpus"] for node in view["nodes"]}
    numbers = [submit_last("upto-1h", 10) for _ in range(sum(free.values()) + 1)]
    jobs = settle()
    run("scancel", *numbers)
    got = collections.Counter(jobs[number]["nodes"] for number in numbers if jobs[number]["state"] == "R")
    agrees = got == +collections.Counter(free) and sum(kind["free"] for kind in view["gpus"]) == got.total()
    return "free" if got else "none free", not agrees and f"the portal had {free} free, and jobs got {dict(got)}"


CHANGES = [submit_random] * 12 + [cancel_random] * 3 + [reserve_random] * 2 + [drain_random, close_random] + [reopen] * 3
try:
    for step in range(int(STEPS)):
        changes = [chance.choice(CHANGES)() for _ in range(3 if step else 5)]
        for check in (check_wait, check_free) if step % 2 else (check_wait,):
            settle()
            view = read_portal()
            before = describe_cluster()
            kind, problem = check(view)
            counts[kind] += 1
            if problem:
                counts["disagreed"] += 1
                log = "\n".join(run("tarn", "logs", "slurmctld").splitlines()[-30:])
                print(f"seed {SEED}, step {step}, after {changes}: {problem}\n{before}\n{log}\n", flush=True)
finally:
    reopen()
    run("scancel", "--user=demo1")
    run("scancel", "--user=demo2")
print(json.dumps(counts))
