"""Prints the brokers' figures side by side."""

import math
import sys
from dataclasses import dataclass
from statistics import median

from turn import Turn


@dataclass(frozen=True)
class Row:
    label: str
    samples: list[list[float]]  # One list per broker, Keel's first.


RATE, CPU, P99 = "messages/s", "CPU, us", "p99, ms"
Medians = dict[str, dict[str, float]]  # By broker, and then by figure.


def _figures_of(turn: Turn) -> dict[str, float]:
    """CPU times are for each message."""
    figures = {
        RATE: turn.messages / sum(run.seconds for run in turn.runs),
        CPU: turn.cpu_seconds / turn.messages * 1e6,
        **{f"{name}, ms": median(run.latency_us[name] for run in turn.runs) / 1000
           for name in ("p50", "p99")},
        "generator's CPU, us": sum(run.own_cpu_seconds for run in turn.runs) / turn.messages * 1e6,
        "refused": sum(run.refused for run in turn.runs),
    }
    if turn.late_seconds is not None:
        figures["last timer late by, s"] = turn.late_seconds
    return figures


def turn_rows(turns: list[list[Turn]]) -> list[Row]:
    """`turns` holds one list for each broker. There is a row for each figure."""
    figures = [[_figures_of(turn) for turn in taken] for taken in turns]
    return [Row(label, [[one[label] for one in taken] for taken in figures])
            for label in figures[0][0]]


def print_turns(title: str, turns: dict[str, list[Turn]]) -> Medians:
    """One line for each broker."""
    by_figure = turn_rows(list(turns.values()))
    lines = [Row(name, [row.samples[side] for row in by_figure]) for side, name in enumerate(turns)]
    print_table(title, [row.label for row in by_figure], lines, compares=False)
    return {name: {row.label: median(row.samples[side]) for row in by_figure}
            for side, name in enumerate(turns)}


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
    keel, other = medians[0], medians[-1]
    return _number(other / keel) + "x"


def print_table(title: str, names: list[str], rows: list[Row], compares: bool = True) -> None:
    """With `compares`, a ratio follows, of the first column and the last."""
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
