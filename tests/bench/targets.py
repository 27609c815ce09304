"""The speeds that Keel aims for, each as a ratio to another broker in the same run."""

from dataclasses import dataclass

from floors import EMPTY_HANDLER, MINIMAL_SERVER
from report import CPU, P99, RATE, Medians

DISK = "the disk"
_NEAR_FLOOR = 1.25


@dataclass(frozen=True)
class Target:
    flush: str
    figure: str
    ratio: float
    floor: str = ""  # It is also met within _NEAR_FLOOR of this one's figure.
    against: str = "Apache"


_SYNC_FLOOR, _ASYNC_FLOOR = f"{MINIMAL_SERVER}, sync", f"{MINIMAL_SERVER}, async"
_TARGETS = {
    "send": (Target("sync", RATE, 6, _SYNC_FLOOR), Target("sync", CPU, 12, _SYNC_FLOOR),
             Target("async", CPU, 20, _ASYNC_FLOOR)),
    "unpipelined": (Target("sync", RATE, 2, _SYNC_FLOOR), Target("async", CPU, 6, _ASYNC_FLOOR)),
    "single": (Target("sync", RATE, 1, _SYNC_FLOOR),),
    "latency": (Target("async", CPU, 4), Target("async", P99, 5), Target("sync", P99, 1)),
    "drain": (Target("async", CPU, 1, against="baseline, async"),),
    "sql": (Target("async", CPU, 6), Target("async", RATE, 3)),
    "pop": (Target("async", CPU, 12),),
    "grpc-send": (Target("async", RATE, 3, EMPTY_HANDLER),),
    "grpc-receive": (Target("async", RATE, 3, EMPTY_HANDLER),),
    "failover-send": (Target("sync", RATE, 4, DISK),),
}


def _advantage(figure: str, ours: float, theirs: float) -> float:
    return ours / theirs if figure == RATE else theirs / ours


def judge(workload: str, medians: Medians) -> None:
    """Prints a verdict on each target for which both brokers were measured."""
    for target in _TARGETS.get(workload, ()):
        name = f"Keel, {target.flush}"
        other = next((each for each in medians if each.startswith(target.against)), None)
        if name not in medians or other is None:
            continue
        ours = medians[name][target.figure]
        ratio = _advantage(target.figure, ours, medians[other][target.figure])
        text = f"{name}: {target.figure} is {ratio:.2f}x {other}; the target is {target.ratio}x"
        is_met = ratio >= target.ratio
        if target.floor in medians:
            gap = _advantage(target.figure, medians[target.floor][target.figure], ours)
            text += f". It is at {gap:.2f} times the floor"
            is_met = is_met or gap <= _NEAR_FLOOR
        print(f"  {'met' if is_met else 'MISSED'}: {text}", flush=True)
