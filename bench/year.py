#!/usr/bin/env python3
"""year.py JOBS DIRECTORY: makes up the last 365 days of a site with 208 GPUs, for bench/report.

It writes site.yaml, roster.csv, jobs.tsv for Slurm's job table, meter.csv for the table gpu_runs, and
history.json. The first two months have no measurements, as after an upgrade.
"""
import json
import math
import random
import sys
import time
from pathlib import Path

DAY = 86400
NOW = int(time.time())
START = NOW - 365 * DAY
MEASURED_FROM = START + 60 * DAY
# type: nodes, GPUs in each, watts at work, price, share in use
TYPES = {"h100": (8, 8, 640, 2.4, 0.93), "a100": (10, 8, 360, 1.1, 0.8), "l40s": (16, 4, 290, 0.6, 0.55)}
TOPICS = ("vision speech robotics genomics climate proteins language materials imaging astronomy fluids chemistry "
          "economics hearing security graphics quantum energy oceans seismology agents teaching archives general").split()
PEOPLE = 180

jobs, directory = int(sys.argv[1]), Path(sys.argv[2])
dice = random.Random(1)


def demand(moment):
    """Returns a factor of about 1, which grows over the year and peaks before deadlines."""
    year = (moment - START) / (NOW - START)
    return 0.82 + 0.2 * year + 0.12 * math.sin(year * 19)


def write_site():
    nodes = "".join(f"  {kind}: {{names: '{kind}-[1-{count}]', cores: {gpus * 12}, memory: 1 TB, "
                    f"gpus: {{type: {kind}, count: {gpus}, price: {price} EUR}}}}\n"
                    for kind, (count, gpus, _, price, _) in TYPES.items())
    (directory / "site.yaml").write_text(
        f"version: 1\nname: institute\nnodes:\n{nodes}projects: [{', '.join(reversed(TOPICS))}]\n"
        "reports: {electricity_price: 0.28 EUR}\n")
    (directory / "roster.csv").write_text(
        "name,email\n" + "".join(f"Person {i},user{i}@example.org\n" for i in range(PEOPLE)))


def lanes():
    """Yields a type and a number of GPUs, on which jobs follow each other. Some have no GPU."""
    for kind, (count, gpus, *_) in TYPES.items():
        for node in range(count):
            width = min((8, 4, 2, 1, 1)[node % 5], gpus)
            yield from [(kind, width)] * (gpus // width)
    yield from [("", 0)] * 12


def runs():
    every = list(lanes())
    for lane, (kind, gpus) in enumerate(every):
        lengths = [min(dice.lognormvariate(0, 1.6), 60) for _ in range(lane, jobs, len(every))]
        scale, moment = (NOW - START) / sum(lengths), START
        for length in lengths:
            share = min((TYPES[kind][4] if kind else 0.7) * demand(moment), 0.99)
            yield int(moment), max(int(length * scale * share), 1), kind, gpus, share
            moment += length * scale


def write_jobs():
    with open(directory / "jobs.tsv", "w") as table, open(directory / "meter.csv", "w") as meter:
        for job, (start, seconds, kind, gpus, share) in enumerate(sorted(runs()), 1000):
            person = int(PEOPLE * dice.random() ** 2.2)
            project = TOPICS[int(len(TOPICS) * ((person + (dice.random() < 0.1) * 37) % PEOPLE / PEOPLE) ** 0.8)]
            wait = int(dice.lognormvariate(11 * share - 3, 2)) % (4 * DAY)
            print(job, f"user{person}", project, start - wait, start, start + seconds, gpus * 10 or 32, kind, gpus,
                  sep="\t", file=table)
            if gpus and start > MEASURED_FROM:
                busy = dice.betavariate(5, 1.5) if dice.random() > 0.06 else dice.random() / 10
                measured = seconds * gpus * 1000
                print(job, f"{kind}-1", start, start + seconds, f"user{person}", project, gpus, measured,
                      int(measured * busy), int(seconds * gpus * TYPES[kind][2] * (0.2 + 0.8 * busy)), sep=",", file=meter)


def write_history():
    days = range(MEASURED_FROM + DAY, NOW, DAY)
    head = [{"at": at, "seconds": DAY, "cluster": {"gpus": 208},
             "areas": {"home": {"used": (9 + (at - START) / DAY / 40) * 2**40, "size": 24 * 2**40},
                       "scratch": {"used": (70 + (at - START) / DAY / 3) * demand(at) * 2**40, "size": 250 * 2**40}}}
            for at in days]
    deliveries = [{"node": "head", "samples": head}]
    for kind, (count, gpus, watts, _, share) in TYPES.items():
        for node in (f"{kind}-{number + 1}" for number in range(count)):
            samples = [{"at": at, "seconds": 7 * DAY,
                        "gpus": [{"index": i, "type": kind, "busy": 70, "memory": 4e10, "memory_size": 8e10, "temperature": 60,
                                  "power": watts * (0.2 + 0.6 * share * demand(at))} for i in range(gpus)]}
                       for at in days[::-7][:-1]]
            began = dice.randrange(MEASURED_FROM, NOW - 20 * DAY)
            samples[0]["outages"] = [{"node": node, "from": began, "until": began + int(dice.expovariate(1 / (2 * DAY))) + 60,
                                      "reason": dice.choice(["driver update", "a GPU fell off the bus", "fan replaced"]),
                                      "gpus": {kind: gpus}}]
            deliveries.append({"node": node, "samples": samples})
    (directory / "history.json").write_text("\n".join(map(json.dumps, deliveries)))


write_site()
write_jobs()
write_history()
