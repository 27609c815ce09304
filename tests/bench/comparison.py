"""The order of a run."""

import signal
import sys
import tempfile
from pathlib import Path

import archiving
import brokers
import grpc_wait
import isolation
import lifecycle
import many_lite_topics
import procfs
import scale
import side_by_side
import write_lock
from errors import BenchError
from options import ARCHIVE_WORKLOADS, REMOTING_WORKLOADS, Options, parse
from report import Row, print_table, progress


def _measure_waiting(options: Options, scratch: Path) -> None:
    progress(f"opening {options.waiting:,} receives on Keel")
    # A broker of its own, whose memory no earlier load has grown.
    with brokers.keel(options, scratch / "keel-wait") as broker:
        idle, waiting = grpc_wait.measure(options, broker)
    title = f"gRPC, {options.waiting:,} waiting receives (each then got its message)"
    print_table(title, [broker.name], [
        Row("threads, idle", [[idle.threads]]),
        Row("threads, waiting", [[waiting.threads]]),
        Row("RSS idle, MiB", [[idle.rss_mib]]),
        Row("RSS waiting, MiB", [[waiting.rss_mib]]),
    ])


def _run(options: Options) -> None:
    if not options.keel.is_file():
        raise BenchError(f"{options.keel} does not exist; build it with ./dev build")
    if options.baseline and not options.baseline.is_file():
        raise BenchError(f"{options.baseline} does not exist; give --baseline a build's bin/keel")
    options.dir.mkdir(parents=True, exist_ok=True)
    print(f"Machine: {procfs.describe_machine(options.dir)}")
    print(f"Flush: {options.flush}, unless named. The generator shares the machine.", flush=True)

    for workloads, measure in (
        (["start"], lifecycle.compare_starts),
        (["restart"], lifecycle.compare_restarts),
        (REMOTING_WORKLOADS, side_by_side.compare_remoting),
        (["timers"], side_by_side.compare_timers),
        (["replicated-send", "failover-send"], side_by_side.compare_replicated),
        (["threads"], side_by_side.compare_threads),
        (["grpc-send", "grpc-receive"], side_by_side.compare_grpc),
        (["lite"], side_by_side.compare_lite),
        (["grpc-wait"], _measure_waiting),
        (["wide"], scale.compare_widths),
        (["large"], scale.compare_sizes),
        (["many-lite"], many_lite_topics.measure),
        (["cold"], scale.measure_cold_reads),
        (["lock"], write_lock.measure),
        (["isolation"], isolation.measure),
        (ARCHIVE_WORKLOADS, archiving.measure),
    ):
        if options.wants(*workloads):
            with tempfile.TemporaryDirectory(prefix="bench-", dir=options.dir) as scratch:
                measure(options, Path(scratch))


def main() -> int:
    # As an exception, a signal stops the brokers and removes their stores on its way out.
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    try:
        _run(parse())
    except (BenchError, OSError) as error:
        print(f"tests/bench/run: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
