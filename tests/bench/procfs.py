"""What Linux says about a process and the machine."""

import os
import platform
import time
from pathlib import Path

from errors import BenchError

_TICKS_PER_SECOND = os.sysconf("SC_CLK_TCK")


def _stat(folder: Path) -> dict[int, str]:
    """The fields of a stat file that follow the command's name, numbered as in proc(5)."""
    return dict(enumerate((folder / "stat").read_text().rpartition(")")[2].split(), start=3))


def _entry(path: str, name: str) -> str:
    for line in Path(path).read_text().splitlines():
        key, _, value = line.partition(":")
        if key.strip() == name:
            return value.strip()
    return ""


def _kib(path: str, name: str) -> int:
    return int(_entry(path, name).removesuffix("kB"))


def cpu_seconds(pid: int) -> float:
    """User and system time of all its threads, those that have ended included."""
    stat = _stat(Path(f"/proc/{pid}"))
    return (int(stat[14]) + int(stat[15])) / _TICKS_PER_SECOND


def age_seconds(pid: int) -> float:
    """The time since the process began, to within a clock tick."""
    began = int(_stat(Path(f"/proc/{pid}"))[22]) / _TICKS_PER_SECOND
    return time.clock_gettime(time.CLOCK_BOOTTIME) - began


def rss_mib(pid: int) -> float:
    return _kib(f"/proc/{pid}/status", "VmRSS") / 1024


def peak_rss_mib(pid: int) -> float:
    return _kib(f"/proc/{pid}/status", "VmHWM") / 1024


def heap_mib(pid: int) -> float:
    """Leaves out mapped files, whose pages the kernel can drop."""
    return _kib(f"/proc/{pid}/status", "RssAnon") / 1024


def thread_cpu_seconds(pid: int) -> float:
    """To the nanosecond, but only of the threads that are still there."""
    tasks = Path(f"/proc/{pid}/task").iterdir()
    return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9


def idle_percent(pid: int, seconds: float) -> float:
    """Of a core, while it is left alone for so long."""
    before = thread_cpu_seconds(pid)
    time.sleep(seconds)
    return (thread_cpu_seconds(pid) - before) / seconds * 100


def bytes_read(pid: int) -> int:
    """From a disk."""
    return int(_entry(f"/proc/{pid}/io", "read_bytes"))


def thread_count(pid: int) -> int:
    return int(_entry(f"/proc/{pid}/status", "Threads"))


def _waits_for_disk(pid: int) -> bool:
    for thread in Path(f"/proc/{pid}/task").iterdir():
        try:
            if _stat(thread)[3] == "D":
                return True
        except (FileNotFoundError, ProcessLookupError):
            continue  # The thread has just ended.
    return False


def await_quiet(pid: int, idles_busily: bool = False) -> float:
    """Its CPU time once it has done the work that it put off, such as flushing.

    Quiet is a whole second in which it used under 15 % of a core and was not seen waiting for the
    disk. That is longer than either broker's flush interval.

    A process that idles busily never gets that low. For it, three seconds in a row under 75 % will
    do, and they are not counted, so that its idling is not charged to the messages.
    """
    calm: list[float] = []
    for _ in range(60):
        before = cpu_seconds(pid)
        waited = False
        for _ in range(10):
            time.sleep(0.1)
            waited = waited or _waits_for_disk(pid)
        after = cpu_seconds(pid)
        if not waited and after - before < 0.15:
            return after
        calm = [*calm, before] if idles_busily and not waited and after - before < 0.75 else []
        if len(calm) == 3:
            return calm[0]
    raise BenchError(f"the broker (process {pid}) is still busy a minute after its load ended")


def _file_system(path: Path) -> str:
    mounts = (line.split() for line in Path("/proc/mounts").read_text().splitlines())
    types = {Path(mount[1]): mount[2] for mount in mounts}
    return next((types[each] for each in (path, *path.parents) if each in types), "unknown")


def describe_machine(store: Path) -> str:
    processor = _entry("/proc/cpuinfo", "model name") or platform.machine()
    memory_gib = _kib("/proc/meminfo", "MemTotal") / 2**20
    return (
        f"{len(os.sched_getaffinity(0))} x {processor}, {memory_gib:.0f} GiB, "
        f"Linux {platform.release()}, {_file_system(store.resolve())}"
    )
