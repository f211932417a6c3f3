"""Prints each text that would answer a reader of the portal or of a mail with a command or a flag. Usage: wording.py [FURTHER_FILE.c...]

In C, such a text must be the terminal's half of READER_TEXT or READER_ENDING, unless wording.txt gives a reason.
In a mail, commands come after the link to the portal, under "With a terminal".
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SOURCES = """daemon/accountd daemon/portal daemon/session daemon/storaged feature/apps feature/endpoints feature/limits
    feature/report feature/share feature/submit feature/usage feature/why feature/check lib/http lib/history
    feature/backup/restore_reader.c feature/overview/gpu_overview.c feature/recovery/lost_jobs.c
    feature/transfer/file_operation.c lib/archive lib/base/datetime.c lib/base/past_days.c lib/slurm/job_lookup.c
    lib/users/class_roster.c lib/users/roster_layout.c lib/users/ssh_keys.c lib/users/xlsx.c cli/cmd_purge.c
    cli/cmd_quota.c cli/cmd_report.c cli/cmd_restore.c cli/cmd_share.c cli/cmd_usage.c""".split()
TARN = "|".join(re.findall(r'^COMMAND\("([\w-]+)"', (ROOT / "src/cli/commands.def").read_text(), re.M))
COMMAND = re.compile(rf"(?<![a-z/-])(?:%s)?tarn (?:{TARN})\b|\b(?:scontrol|scancel|squeue|sacct|sacctmgr|sinfo|jobinfo)\b")
FLAG = re.compile(r"(?<![\w-])--[a-z%]")
CODE = re.compile(r"\b(?:QOS|Assoc)[A-Z]\w+|\b(?:OUT_OF_MEMORY|NODE_FAIL|TIMEOUT|PENDING)\b")
TOKEN = re.compile(r"""/\*.*?\*/|'(?:\\.|[^'\\])'|(?P<text>(?:"(?:\\.|[^"\\\n])*"(?:\s|\\\n|G_\w+_FORMAT)*)+)|\w*\(|[),]""", re.S)
TERMINAL_HALVES = {("READER_TEXT(", 0), ("READER_ENDING(", 1)}
# The texts in these calls are arguments of a program, patterns or lines of a log.
NO_MESSAGES = re.compile(r"(WORDS|words_split|text_matches|g_regex_new|strstr|store_\w+|g_(warning|info|debug|error))\(")


def texts_for_portal(source: str) -> Iterator[tuple[int, str]]:
    calls: list[tuple[str, int]] = []
    for token in TOKEN.finditer(source):
        if token["text"]:
            if not any(call in TERMINAL_HALVES for call in calls) and not (calls and NO_MESSAGES.match(calls[-1][0])):
                text = "".join(re.findall(r'"((?:\\.|[^"\\])*)"', token["text"]))
                yield source.count("\n", 0, token.start()) + 1, text
        elif token[0].endswith("("):
            calls.append((token[0], 0))
        elif token[0] == ")" and calls:
            calls.pop()
        elif token[0] == "," and calls:
            calls[-1] = (calls[-1][0], calls[-1][1] + 1)


def is_for_terminal(text: str, may_have_flags: bool) -> bool:
    is_prose = re.search(r"[a-z]{2}[,;:.]? [a-z']|[a-z%] '%s'", text)
    return bool(is_prose and (COMMAND.search(text) or CODE.search(text) or (FLAG.search(text) and not may_have_flags)))


def faults() -> Iterator[tuple[str, str]]:
    for name in SOURCES + sys.argv[1:]:
        place = ROOT / "src" / name
        for path in sorted(place.glob("*.c")) if place.is_dir() else [place]:
            # The check's findings are about the options in a script.
            for line, text in texts_for_portal(path.read_text()):
                # Where no program is run, a flag by itself is a part of a message.
                is_part = name.startswith(("daemon/accountd", "lib/base")) and re.fullmatch(r"--[a-z-]+", text)
                if is_part or is_for_terminal(text, name == "feature/check"):
                    yield f"{path.name}:{line}", text
    for signature in (ROOT / "share/why/signatures.yaml").read_text().split("\n- "):
        fields = dict(re.findall(r"^  (\w+):(.*(?:\n    .*)*)", signature, re.M))
        advice = " ".join(fields.get("portal_advice", fields.get("advice", "")).split())
        if COMMAND.search(advice):
            yield "signatures.yaml", advice
    for path in sorted((ROOT / "web").rglob("*.ts*")):
        for number, text in enumerate(path.read_text().splitlines(), 1):
            if COMMAND.search(text) and not text.lstrip().startswith(("/", "*")):
                yield f"{path.name}:{number}", text.strip()
    links = (ROOT / "src/daemon/accountd/mail_compose.c").read_text()
    for path in sorted((ROOT / "share/mail").glob("*.txt")):
        text = path.read_text()
        if "@LINK@" in text and f'{{"{path.stem}", ' not in links:
            yield path.name, "mail_compose.c has no page for its link"
        for paragraph in text.partition("@LINK@With a terminal")[0].split("\n\n"):
            if COMMAND.search(paragraph) or FLAG.search(paragraph) or "@REGISTER@" in paragraph:
                yield path.name, " ".join(paragraph.split())


def main() -> int:
    lines = Path(__file__).with_suffix(".txt").read_text().splitlines()
    excused = [tuple(line.partition(" ")[::2]) for line in lines if line and not line.startswith("#")]
    unused = set(excused)
    found = []
    for place, text in faults():
        reasons = {(name, words) for name, words in excused if name == place.split(":")[0] and words in text}
        unused -= reasons
        if not reasons:
            found.append(f"{place}: {text}")
    found += [f"wording.txt: nothing needs the line '{name} {words}'" for name, words in sorted(unused)]
    sys.stdout.writelines(line + "\n" for line in found)
    return bool(found)


sys.exit(main())
