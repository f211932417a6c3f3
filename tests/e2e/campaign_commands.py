"""Runs commands on the rehearsal of campaign.py, and holds its seeded random numbers."""

import itertools
import json
import os
import random
import subprocess
import sys
import time

TARN = sys.argv[1]
CLUSTER = "/var/lib/tarn/cluster"
NODES = ["n1", "n2"]
MACHINES = ["head", "login1", *NODES]
PATIENCE = 150

dice = random.Random(int(sys.argv[2]))
serial = itertools.count(1)


def attempt(script, on="head", user="root", text="", limit=PATIENCE):
    command = ["timeout", "-k5", str(limit), TARN, "rehearse", "exec", "--on", on, "--user", user, "--", "bash", "-ec", script]
    return subprocess.run(command, input=text, capture_output=True, text=True, errors="replace")


def run(script, *where, **options):
    done = attempt(script, *where, **options)
    assert done.returncode == 0, f"{script}: {done.stdout}{done.stderr}"
    return done.stdout


def cut_short(command, longest, on="head", user="root"):
    delay = dice.uniform(0.02, longest)
    done = attempt(f"timeout -s KILL {delay:.2f} {command}", on, user)
    return f"{'not cut' if done.returncode == 0 else 'cut'} at {delay:.2f} s"


def portal(path, *options):
    done = subprocess.run(["curl", "--noproxy", "*", "-fsm30", "-H", f"Authorization: Bearer {os.environ['TOKEN']}", "-H",
                           "Content-Type: application/json", *options, f"{os.environ['PORTAL']}/api/v1{path}"],
                          capture_output=True, text=True)
    return json.loads(done.stdout) if done.returncode == 0 else None


def eventually(find_fault, seconds=PATIENCE):
    end = time.monotonic() + seconds
    while fault := find_fault():
        assert time.monotonic() < end, fault
        time.sleep(1)
