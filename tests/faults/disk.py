"""What a power cut does to a stopped broker's files. docs/storage.md describes them."""

import os
from pathlib import Path


def cut_power(store: Path, share_kept: float) -> None:
    """Keeps that share of the last segment's unsynced bytes."""
    marker = store / "synced"
    segment = max((store / "log").glob("*.log"))
    start = int(segment.stem)
    # The marker may lag, but an index run is written only once the log is synced that far.
    synced = max(start, int.from_bytes(marker.read_bytes()[4:12], "big"),
                 *(int(run.stem) for run in (store / "index").glob("*.run")))
    written = start + len(segment.read_bytes().rstrip(b"\0"))  # Space may be allocated ahead.
    cut = int(max(0, written - synced) * (1 - share_kept))
    if cut > 0:
        os.truncate(segment, written - cut - start)
    # A test cannot change the kernel's boot id. A missing marker tells the broker the same.
    marker.unlink()
