"""What a million lite topics cost, beside the same messages in an ordinary topic."""

import shutil
from contextlib import ExitStack
from pathlib import Path

import brokers
import procfs
import remoting
from errors import BenchError
from load import Load
from options import Options
from report import Row, print_table, progress, turn_rows
from turn import Turn, settle

_PARENT = "keel-bench-sessions"
_LITE_TOPICS = 1_000_000
_MESSAGES = 10 * _LITE_TOPICS


def _fill(options: Options, folder: Path, is_lite: bool) -> float:
    """Gives the heap of the full broker."""
    with brokers.keel(options, folder) as broker:
        address = broker.addresses["remoting"]
        remoting.create_topic(address, _PARENT, is_lite)
        spread = [f"--lite-topics={_LITE_TOPICS}"] if is_lite else []
        Load(options, broker).store(_PARENT, _MESSAGES, "--size=128", *spread)
        if is_lite and (count := remoting.count_lite_topics(address, _PARENT)) != _LITE_TOPICS:
            raise BenchError(f"{broker.name} has {count} of {_LITE_TOPICS} lite topics")
        settle(broker)
        return procfs.heap_mib(broker.pid)


def measure(options: Options, scratch: Path) -> None:
    folders = {False: scratch / "no-lite", True: scratch / "many-lite"}
    progress(f"storing {_MESSAGES:,} messages in each of two brokers")
    heaps = [[_fill(options, folder, is_lite)] for is_lite, folder in folders.items()]
    turns: list[list[Turn]] = [[], []]
    with ExitStack() as stack:
        running = [stack.enter_context(brokers.keel(options, one)) for one in folders.values()]
        rounds = options.rounds * 3  # The difference is smaller than that between two rounds.
        for number in range(rounds):
            progress(f"round {number + 1} of {rounds}")
            for broker, taken in zip(running, turns):
                taken.append(Load(options, broker).send_turn())
        final_heaps = [[procfs.heap_mib(broker.pid)] for broker in running]
    rows = [
        Row("heap once stored, MiB", heaps),
        Row("restart, ms", [[broker.start_seconds * 1000] for broker in running]),
        *turn_rows(turns),
        Row("heap at the end, MiB", final_heaps),
    ]
    print_table(f"{_MESSAGES:,} messages stored; a restart; then sends to another topic",
                ["in an ordinary topic", f"in {_LITE_TOPICS:,} lite topics"], rows, compares=False)
    for folder in folders.values():
        shutil.rmtree(folder)
