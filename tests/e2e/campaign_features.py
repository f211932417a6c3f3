"""The part of campaign.py for limits, projects, bookings, failed GPUs, endpoints, containers, shares, moves of files,
the history and the report. check() runs after every fault, whichever part brought it."""

import json
import subprocess
import time

from campaign_commands import CLUSTER, NODES, attempt, cut_short, dice, eventually, portal, run, serial

MONITOR = f"{CLUSTER}/run/etc/tarn-monitor"
IMAGE = "open.example.net#base:1"
known = {"hours": 3, "minutes with samples": 0}


def ask(command, **options):
    return json.loads(run(f"{command} --json", **options))


def start():
    run(f"""tarn limit set --user demo2 --time {known["hours"]}h
        tarn project list --json | grep -q '"r[0-9]*"' || tarn project create r0 --leader demo2
        tarn reserve --json | grep -q lab || tarn reserve --name lab --gpus 1 --users demo2 --from 'in 3d' --for 1h --every week""")
    eventually(lambda: attempt(f"echo kept >/project/{find_project()}/data", user="demo2").stderr)
    run("tarn serve start chat --wait -c1 --mem=200M -t1-0 -- /usr/bin/python3 server.py '$PORT'", user="demo1")
    known["url"] = ask("tarn serve list", user="demo1")[0]["url"]
    known["token"] = run("tarn serve token chat", user="demo1").strip()


def find_hours():
    (limit,) = ask("tarn limit list")
    return limit["minutes"] // 60


def kill_limit():
    wanted = known["hours"] % 20 + 1
    said = cut_short(f"tarn limit set --user demo2 --time {wanted}h", 0.4)
    assert find_hours() in ([wanted] if said.startswith("not") else [wanted, known["hours"]]), "the limit is lost"
    # A command that was cut can still take effect a moment later.
    time.sleep(2)
    known["hours"] = find_hours()
    return said


def find_wrong_limit():
    within, over = (attempt(f"sbatch --test-only -t {known['hours'] * 60 + more} --wrap true", user="demo2") for more in (0, 1))
    return (within.returncode or "your time limit for a job is" not in over.stderr) and f"the limit is not in force: {within.stderr}{over.stderr}"


def find_project():
    (name,) = [project["name"] for project in ask("tarn project list") if project["leaders"] == ["demo2"]]
    return name


def kill_rename():
    return cut_short(f"tarn project rename {find_project()} r{time.time_ns() // 10**6 % 10**9}", 1.5)


def find_broken_project():
    name = find_project()
    done = attempt(f"srun -Q -I20 -t1 -A {name} cat /project/{name}/data", user="demo2")
    return done.stdout != "kept\n" and f"the project {name} does not work: {done.stderr}"


def fail_gpu():
    node, index = dice.choice(NODES), dice.randrange(2)

    def is_not(state):
        for machine in (node, "head"):
            attempt(f"{MONITOR} round", machine)
        return ask(f"tarn node gpu list {node}")[index]["state"] != state and f"GPU {index} of {node} is not {state}"

    run(f"mv /dev/nvidia{index} /dev/unplugged", node)
    eventually(lambda: is_not("out of service"))
    job = f"srun -Q -I20 -t1 -w {node} --gpus=1 printenv SLURM_STEP_GPUS"
    eventually(lambda: (done := attempt(job, user="demo2")).stdout.strip() != str(1 - index) and f"{done.stdout}{done.stderr}.")
    run(f"mv /dev/unplugged /dev/nvidia{index}", node)
    eventually(lambda: is_not("in service"))
    return f"{index} of {node}"


def kill_endpoint():
    what = dice.choice(["server", "supervisor"])
    for machine in NODES if what == "server" else ["head"]:
        attempt("pkill -9 -u demo1 -f " + ("'^/usr/bin/python3 server.py'" if what == "server" else "'^[^ ]*tarn-session'"), machine)
    return what


def find_silent_endpoint():
    done = subprocess.run(["curl", "--noproxy", "*", "-sSm20", "-H", f"Authorization: Bearer {known['token']}", known["url"] + "/"],
                          capture_output=True, text=True)
    return '"job"' not in done.stdout and f"the endpoint says: {done.stdout}{done.stderr}"


def kill_pull():
    tag = time.time_ns()
    digest = run(f"""cd /srv; mkdir -p layer; head -c 20M /dev/urandom >layer/weights
        ./push big:{tag} '{{}}' base layer >/dev/null; md5sum <layer/weights""", "outside")
    image = f"open.example.net#big:{tag}"
    said = cut_short(f"tarn container pull {image}", 1.5, user="demo1")
    assert run(f"srun -Q -t2 --container-image={image} /usr/bin/cat /weights | md5sum", user="demo1") == digest, "the image is damaged"
    run(f"tarn container remove {image}", user="demo1")
    return said


def kill_move():
    name = f"tree{time.time_ns()}"
    run(f"mkdir {name}; cd {name}; for i in {{1..2000}}; do echo $i >$i; done", user="demo1")
    assert portal(f"/files/operations?kind=move&path={name}&to=/project/general", "-XPOST"), "the move was refused"
    delay = dice.uniform(0, 0.3)
    attempt(f"sleep {delay:.2f}; pkill -9 -u demo1 -f '^[^ ]*tarn-session'")
    whole = run(f"for each in {name} /project/general/{name}; do cat $each/* 2>/dev/null | wc -l; done", user="demo1").split()
    assert "2000" in whole and whole[1] in ("0", "2000"), f"a move lost files: {whole}"
    run(f"rm -rf {name} /project/general/{name}", user="demo1")
    return f"at {delay:.2f} s, leaving {' and '.join(whole)} files"


def kill_share():
    name = f"shared{next(serial)}"
    run(f"mkdir -p {name}; cd {name}; touch {{1..2000}}", user="demo1")
    said = cut_short(f"tarn share {name} demo2", 0.2, user="demo1")
    is_listed = name in run("tarn share list", user="demo1")
    assert is_listed or attempt(f"ls ~demo1/{name}", user="demo2").returncode, "a share is open, and not listed"
    run(f"tarn share {name} demo2", user="demo1")
    run(f"cat ~demo1/{name}/*", user="demo2")
    run(f"tarn share remove {name}", user="demo1")
    assert "Permission denied" in attempt(f"ls ~demo1/{name}", user="demo2").stderr, "a share that was removed is open"
    return said


def kill_sample():
    machine = dice.choice(["head", *NODES])
    return f"on {machine}, " + ", ".join(cut_short(f"{MONITOR} sample", 0.1, machine) for _ in range(5))


def ask_history(request, arguments):
    return json.loads(run(f"{MONITOR} history {request}", text=json.dumps(arguments)))


def find_stale_history():
    for node in NODES:
        attempt(f"{MONITOR} sample", node)
    nodes = ask_history("latest", {})["nodes"]
    if stale := [node for node in NODES if node not in nodes or nodes[node]["stale"]]:
        return f"no new samples of {stale}"
    since = known.setdefault("since", int(time.time()) // 60 * 60 - 60)
    (series,) = ask_history("series", {"kind": "gpu", "node": "n2", "name": "0", "from": since, "points": 1000})["series"]
    count = sum(value is not None for value in series["values"]["temperature"])
    if count < known["minutes with samples"]:
        return "the history has lost samples"
    known["minutes with samples"] = count
    return None


def check():
    assert find_hours() == known["hours"], "the limit is lost"
    assert [booking["name"] for booking in ask("tarn reserve")] == ["lab"], "the booking is lost"
    for find_fault in (find_wrong_limit, find_broken_project, find_silent_endpoint, find_stale_history):
        eventually(find_fault)
    assert run(f"srun -Q -t1 --container-image={IMAGE} cat /etc/mark", user="demo1") == "base\n", "a container does not start"


def finish():
    run("tarn serve remove chat", user="demo1")
    reported, used = ask("tarn report")["totals"]["gpu_hours"], sum(row["gpu_hours"] for row in ask("tarn usage")["rows"])
    assert reported > 0 and abs(reported - used) < 0.05, f"the report has {reported} GPU hours, and the usage {used}"


FAULTS = [kill_limit, kill_rename, fail_gpu, kill_endpoint, kill_pull, kill_move, kill_share, kill_sample]
