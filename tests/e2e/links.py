"""Prints each link in these Markdown files that leads to no file or heading. Usage: links.py FILE..."""
import pathlib
import re
import sys


def prose(path):
    return re.sub(r"(?ms)^```.*?^```$", "", path.read_text("utf-8"))


def anchors(path):
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in re.findall(r"(?m)^#+ (.*)", prose(path))}


for page in map(pathlib.Path, sys.argv[1:]):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or anchor and anchor not in anchors(target):
            print(f"{page}: {link}")
