"""agent.py SOCKET SECONDS [COMMAND...]: runs COMMAND as root through a guest's qemu-guest-agent.

Passes on standard input, both outputs (when COMMAND ends) and the status, which is 124 past the
time limit. Without a command, waits until the agent answers.
"""
import base64
import fcntl
import json
import random
import socket
import sys
import time

PATH, SECONDS, COMMAND = sys.argv[1], int(sys.argv[2]), sys.argv[3:]
GRACE = 30 if COMMAND else 0
DEADLINE = time.monotonic() + SECONDS + GRACE


def give_up(why, status):
    print(f"{PATH}: {why}: {' '.join(COMMAND)}", file=sys.stderr)
    sys.exit(status)


def encode(name, arguments):
    return json.dumps({"execute": name, "arguments": arguments}).encode() + b"\n"


def synchronise(channel):
    """Skips what an earlier caller, or an earlier boot, left in the channel."""
    token = random.randrange(1 << 31)
    channel.settimeout(3)
    channel.sendall(b"\xff" + encode("guest-sync-delimited", {"id": token}))
    replies = channel.makefile("rb")
    for line in replies:
        if line.endswith(b'\xff{"return": %d}\n' % token):
            return replies
    raise ConnectionResetError


def ask(name, **arguments):
    """Connects for each request, so that several commands can run at once."""
    while time.monotonic() < DEADLINE:
        with open(PATH + ".lock") as lock, socket.socket(socket.AF_UNIX) as channel:
            fcntl.flock(lock, fcntl.LOCK_EX)
            try:
                channel.settimeout(3)
                channel.connect(PATH)
                replies = synchronise(channel)
            except (TimeoutError, BlockingIOError):
                time.sleep(0.1)
                continue
            channel.settimeout(max(1, DEADLINE - time.monotonic()))
            with replies:
                channel.sendall(encode(name, arguments))
                reply = json.loads(replies.readline())
        if "error" in reply:
            give_up(reply["error"]["desc"], 125)
        return reply["return"]
    raise TimeoutError


def run():
    given = b"" if sys.stdin.isatty() else sys.stdin.buffer.read()
    words = ["--kill-after=5", str(SECONDS), "env", "--chdir=/root", "--ignore-environment", "HOME=/root",
             "LANG=C.UTF-8", "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin", *COMMAND]
    request = {"path": "/usr/bin/timeout", "arg": words, "capture-output": True}
    if given:
        request["input-data"] = base64.b64encode(given).decode()
    pid = ask("guest-exec", **request)["pid"]
    pause = 0.05
    while not (result := ask("guest-exec-status", pid=pid))["exited"]:
        time.sleep(pause)
        pause = min(pause * 1.3, 1)
    sys.stdout.buffer.write(base64.b64decode(result.get("out-data", "")))
    sys.stderr.buffer.write(base64.b64decode(result.get("err-data", "")))
    return result["exitcode"] if "exitcode" in result else 128 + result["signal"]


try:
    if COMMAND:
        sys.exit(run())
    ask("guest-ping")
except TimeoutError:
    give_up(f"no answer within {SECONDS} s", 124)
except (OSError, ValueError) as error:
    give_up(f"the guest is not running ({error})", 125)
