"""scrape.py MANUAL TARGET JOB: runs Prometheus with the manual's configuration, and checks what it has scraped.

The working directory has the token and the authority. JOB is demo1's, and has one of the two stand-in GPUs of n1.
"""
import json
import re
import socket
import subprocess
import sys
import time
import urllib.parse
import urllib.request

manual, target, job = open(sys.argv[1], encoding="utf-8").read(), sys.argv[2], sys.argv[3]
configuration = re.search(r"```yaml\n(.*?)```", manual, re.S)[1]
with open("prometheus.yml", "w", encoding="utf-8") as file:
    file.write(configuration.replace("cluster.example.org", target).replace("30s", "3s"))
with socket.create_server(("127.0.0.1", 0)) as probe:
    address = f"127.0.0.1:{probe.getsockname()[1]}"
opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def ask(path, **query):
    with opener.open(f"http://{address}/api/v1/{path}?{urllib.parse.urlencode(query)}", timeout=30) as answer:
        return json.load(answer)["data"]


def values(query, *labels):
    rows = ask("query", query=query)["result"]
    return {" ".join(row["metric"].get(label, "-") for label in labels): float(row["value"][1]) for row in rows}


def await_job():
    for _ in range(300):
        try:
            if values(f'tarn_job_gpu_busy_ratio{{hpc_job="{job}"}} == 0.9'):
                return
        except OSError:
            pass
        time.sleep(0.3)
    sys.exit(f"the job was never scraped: {ask('targets')}")


def check():
    # The dashboard has a panel for each of these, and takes its choice of nodes and GPUs from the temperature's labels.
    assert set(values("DCGM_FI_DEV_GPU_TEMP", "instance", "gpu")) == {"n1 0", "n1 1"}
    for name in "GPU_TEMP", "POWER_USAGE", "SM_CLOCK", "GPU_UTIL", "FB_USED":
        assert set(values(f'DCGM_FI_DEV_{name}{{instance=~"n1", gpu=~"0|1"}}', "gpu")) == {"0", "1"}, name
    assert values("DCGM_FI_DEV_GPU_UTIL", "hpc_job", "stand_in") == {f"{job} true": 90, "- true": 0}
    assert values("DCGM_FI_DEV_FB_USED", "gpu") == {"0": 3, "1": 3}
    assert values("count by (state) (tarn_gpu_state)", "state") == {"free": 1, "used": 1}
    assert values("tarn_gpus", "instance") == {target: 2}
    assert 729 < values("(tarn_token_expiry_timestamp_seconds - time()) / 86400")[""] <= 730

    by_project, by_job, by_node = re.findall(r"\? \| `(.*)` \|", manual)
    assert list(values(by_project).values()) == [1]
    assert values(by_job, "hpc_job", "user") == {f"{job} demo1": 0.9}
    assert values(by_node, "Hostname")["n1"] > 0
    served = {name for name in ask("metadata") if name.startswith(("DCGM_", "tarn_")) and "slices" not in name}
    described = set(re.findall(r"`((?:DCGM_FI_DEV|tarn)_\w+)`", manual))
    assert served == described, served ^ described


with subprocess.Popen(["prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data", "--log.level=warn",
                       f"--web.listen-address={address}"]) as server:
    try:
        await_job()
        check()
    finally:
        server.kill()
