"""Prints the brokers' figures side by side."""

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass
from statistics import median

from turn import Turn


@dataclass(frozen=True)
class Row:
    label: str
    samples: list[list[float]]  # One list per broker, Keel's first.
    higher_is_better: bool = False


def turn_rows(turns: list[list[Turn]]) -> list[Row]:
    """`turns` holds one list per broker."""

    def each_turn(figure: Callable[[Turn], float]) -> list[list[float]]:
        return [[figure(turn) for turn in of_broker] for of_broker in turns]

    def latency(name: str) -> Row:
        samples = each_turn(lambda turn: median(run.latency_us[name] for run in turn.runs) / 1000)
        return Row(f"latency {name}, ms", samples)

    throughput = each_turn(lambda turn: turn.messages / sum(run.seconds for run in turn.runs))
    rows = [
        Row("messages/s", throughput, higher_is_better=True),
        Row("CPU per message, us", each_turn(lambda turn: turn.cpu_seconds / turn.messages * 1e6)),
        *(latency(name) for name in ("p50", "p99", "p99.9")),
    ]
    if turns[0][0].late_seconds is not None:
        rows.append(Row("last timer late by, s", each_turn(lambda turn: turn.late_seconds or 0)))
    refused = each_turn(lambda turn: sum(run.refused for run in turn.runs))
    if any(map(any, refused)):
        rows.append(Row("requests refused", refused))
    return rows


def _number(value: float) -> str:
    is_whole = isinstance(value, int) or value >= 100 or value == 0
    return f"{value:,.0f}" if is_whole else f"{value:#.3g}".rstrip(".")


def _summary(samples: list[float]) -> str:
    if not samples:
        return "-"
    spread = f" ({_number(min(samples))} - {_number(max(samples))})" if len(samples) > 1 else ""
    return _number(median(samples)) + spread


def _advantage(row: Row) -> str:
    medians = [median(samples) for samples in row.samples]
    if len(medians) < 2 or 0 in medians:
        return ""
    keel, other = medians
    return _number(keel / other if row.higher_is_better else other / keel) + "x"


def print_table(title: str, names: list[str], rows: list[Row], compares: bool = True) -> None:
    """If it compares, the columns are Keel and perhaps the other broker."""
    lines = [["median (range)", *names, "Keel better by" if compares and len(names) > 1 else ""]]
    lines += [[row.label, *map(_summary, row.samples), _advantage(row) if compares else ""]
              for row in rows]
    widths = [max(map(len, column)) + 3 for column in zip(*lines)]
    print(f"\n{title}")
    for line in lines:
        print("  " + "".join(map(str.ljust, line, widths)).rstrip(), flush=True)


def print_target(figure: str, ratio: float, at_least: float = 0, at_most: float = math.inf) -> None:
    limit = f"at least {at_least}" if at_least else f"at most {at_most}"
    verdict = "met" if at_least <= ratio <= at_most else "MISSED"
    print(f"  {verdict}: {figure} is {ratio:.3f}; the target is {limit}", flush=True)


def progress(text: str) -> None:
    print(f"... {text}", file=sys.stderr, flush=True)
