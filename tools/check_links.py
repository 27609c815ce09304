#!/usr/bin/env python3
"""Fails if a link in one of these Markdown pages leads to no file, or to no heading."""

import re
import sys
from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path


def prose_of(page: Path) -> str:
    return re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text(encoding="utf-8"))


@cache
def anchors_of(page: Path) -> set[str]:
    """As GitHub makes them from the headings."""
    seen: Counter[str] = Counter()
    anchors = set()
    for heading in re.findall(r"(?m)^#+ (.*)", prose_of(page)):
        anchor = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
        anchors.add(f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor)
        seen[anchor] += 1
    return anchors


def broken_links(page: Path) -> Iterator[str]:
    without_code = re.sub(r"`[^`\n]*`", "", prose_of(page))
    for link in re.findall(r"\]\(([^):\s]+)\)", without_code):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            yield f"{page}: {link} leads nowhere"


if __name__ == "__main__":
    faults = [fault for name in sys.argv[1:] for fault in broken_links(Path(name))]
    sys.exit("\n".join(faults) or None)
