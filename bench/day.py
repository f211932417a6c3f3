"""Submits a seeded day of jobs, as root on a rehearsal's head, with a second for each minute. Prints the GPUs'
utilisation in percent, and then three waits in minutes: the median, the ninth decile, and the median on several nodes."""

import math
import os
import random
import statistics
import subprocess
import time

GPUS, DAY, WARM_UP, LOAD = 208, 1440, 120, 1.0
USERS = [f"u{number:02}" for number in range(1, 25)]
# How often, the choices of GPUs, the shortest and longest run in minutes, and the jobs that come at once.
KINDS = {
    "trial": (50, [1], 5, 60, 1),
    "sweep": (3, [1], 45, 240, 16),
    "tuning": (28, [1, 2, 4], 60, 480, 1),
    "training": (14, [8], 120, 720, 1),
    "pretraining": (4, [16, 16, 32], 240, 720, 1),
}


def plan_day(dice):
    """A few people submit most, more comes by day than by night, and limits are up to three times the need."""
    jobs, work, span = [], 0, WARM_UP + DAY
    while work < LOAD * GPUS * (span + 180):
        _, sizes, shortest, longest, count = dice.choices(list(KINDS.values()), [kind[0] for kind in KINDS.values()])[0]
        at = dice.choices(range(span), [1 + 0.6 * math.sin(2 * math.pi * minute / DAY) for minute in range(span)])[0]
        # The day begins with the night's work.
        at = 0 if work < GPUS * 180 else at
        user = dice.choices(USERS, [1 / rank for rank in range(1, len(USERS) + 1)])[0]
        gpus, minutes = dice.choice(sizes), round(shortest * (longest / shortest) ** dice.random())
        jobs += [(at, user, gpus, minutes, math.ceil((minutes * dice.uniform(1.1, 3) + 10) / 60))] * count
        work += gpus * minutes * count
    return sorted(jobs, key=lambda job: job[0])


began, sizes = time.time(), {}
for at, user, gpus, minutes, hours in plan_day(random.Random(1)):
    time.sleep(max(0, began + at - time.time()))
    job = subprocess.check_output(["sbatch", "--parsable", "-o/dev/null", "-D/", f"-t{hours}", f"-N{math.ceil(gpus / 8)}",
                                   f"--gpus-per-node={min(gpus, 8)}", f"--wrap=sleep {minutes}"],
                                  user=user, group="tarn-users", env={**os.environ, "TARN_NO_CHECK": "1"}, text=True)
    sizes[job.strip()] = gpus
morning, night = began + WARM_UP, began + WARM_UP + DAY
time.sleep(max(0, night - time.time()))

busy, waits = 0, []
for line in subprocess.check_output("sacct -anXP -S now-1days -o jobid,submit,start,end".split(), text=True,
                                    env={**os.environ, "SLURM_TIME_FORMAT": "%s"}).split():
    job, *times = line.split("|")
    # A job that still waits counts with its wait so far.
    submit, start, end = (min(int(each), night) if each.isdigit() else night for each in times)
    busy += sizes[job] * max(0, end - max(start, morning))
    waits += [(start - submit, sizes[job])] if submit >= morning else []
every = [wait for wait, _ in waits]
print(round(100 * busy / GPUS / DAY, 1), round(statistics.median(every)), round(statistics.quantiles(every, n=10)[8]),
      round(statistics.median(wait for wait, gpus in waits if gpus > 8)))
