"""SeaweedFS on loopback, with one bucket, and curl as its plain client."""

import json
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote
from xml.etree import ElementTree

from errors import BenchError

_BUCKET = "keel"
_KEY_ID = "keel-bench"
_SECRET = "only-for-loopback-runs"
_PARTS = ("master", "volume", "filer", "s3")
_START_TIMEOUT_SECONDS = 90


def _curl(*arguments: str) -> str:
    finished = subprocess.run(
        ["curl", "--disable", "--silent", "--show-error", "--fail", "--fail-early", "--noproxy",
         "*", "--aws-sigv4", "aws:amz:us-east-1:s3", "--user", f"{_KEY_ID}:{_SECRET}",
         "--header", "x-amz-content-sha256: UNSIGNED-PAYLOAD", *arguments],
        capture_output=True, text=True)
    if finished.returncode != 0:
        raise BenchError(f"a request to SeaweedFS failed: {finished.stderr.strip()}")
    return finished.stdout


@dataclass(frozen=True)
class S3Server:
    pid: int
    endpoint: str

    def settings(self, prefix: str) -> list[str]:
        values = {"endpoint": self.endpoint, "bucket": _BUCKET, "prefix": prefix,
                  "region": "us-east-1", "access_key_id": _KEY_ID, "secret_access_key": _SECRET}
        return [f"archive.s3.{name}={value}" for name, value in values.items()]

    def objects(self, prefix: str) -> dict[str, int]:
        """Their sizes by key, without the empty markers."""
        sizes: dict[str, int] = {}
        after = ""
        while True:
            query = f"list-type=2&prefix={quote(prefix + '/', safe='')}"
            page = ElementTree.fromstring(_curl(f"{self.endpoint}/{_BUCKET}?{after}{query}"))
            for each in page.iterfind("{*}Contents"):
                if size := int(each.findtext("{*}Size", "")):
                    sizes[each.findtext("{*}Key", "")] = size
            if page.findtext("{*}IsTruncated") != "true":
                return sizes
            token = page.findtext("{*}NextContinuationToken", "")
            after = f"continuation-token={quote(token, safe='')}&"

    def download_seconds(self, objects: dict[str, int]) -> float:
        """It fetches them whole, one after another, over one connection."""
        arguments = ["--write-out", "%{size_download}\n"]
        for key in objects:
            arguments += ["--output", "/dev/null", f"{self.endpoint}/{_BUCKET}/{key}"]
        began = time.perf_counter()
        sizes = _curl(*arguments).split()
        seconds = time.perf_counter() - began
        if list(map(int, sizes)) != list(objects.values()):
            raise BenchError("SeaweedFS did not send the objects whole")
        return seconds


def _free_ports(count: int) -> list[int]:
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [each.getsockname()[1] for each in sockets]
    for each in sockets:
        each.close()
    return ports


def _await_bucket(process: "subprocess.Popen[bytes]", endpoint: str, folder: Path) -> None:
    """A new server holds its second upload for about 15 s, which must not count against Keel."""
    deadline = time.monotonic() + _START_TIMEOUT_SECONDS
    (folder / "warm-up").write_bytes(bytes(1 << 20))
    upload = "--upload-file", str(folder / "warm-up"), f"{endpoint}/{_BUCKET}/warm-up"
    for request in (("--request", "PUT", f"{endpoint}/{_BUCKET}"), upload, upload):
        while True:
            try:
                _curl(*request)
                break
            except BenchError as error:
                if process.poll() is not None or time.monotonic() > deadline:
                    log = (folder / "log").read_text(errors="replace")
                    raise BenchError(f"{error}\n{log[-2000:]}") from error
                time.sleep(0.2)


@contextmanager
def running(weed: Path, folder: Path) -> Iterator[S3Server]:
    """All of its parts run in one process, so that its CPU time is that of the whole server."""
    if not weed.is_file():
        raise BenchError(f"{weed} does not exist; ./dev bench installs it, or name it with --weed")
    folder.mkdir(parents=True)
    (folder / "users.json").write_text(json.dumps({"identities": [{
        "name": "keel", "actions": ["Admin"],
        "credentials": [{"accessKey": _KEY_ID, "secretKey": _SECRET}],
    }]}))
    (folder / "master.toml").write_text("[master.volume_growth]\ncopy_1 = 1\n")
    names = [f"{part}.{port}" for part in _PARTS for port in ("port", "port.grpc")]
    ports = dict(zip(names, _free_ports(len(names))))
    command = [str(weed.resolve()), "-logtostderr", "server", "-dir=.", "-ip=127.0.0.1",
               "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.peers=none",
               "-volume.max=16", "-volume.minFreeSpace=0", "-filer",
               "-filer.localSocket=filer.sock", "-s3", "-s3.config=users.json", "-s3.iam=false",
               "-s3.port.iceberg=0", "-s3.localSocket=s3.sock",
               *(f"-{name}={port}" for name, port in ports.items())]
    # It would read settings from the home folder, and take AWS's variables for another user.
    environment = {"HOME": str(folder.resolve()), "TMPDIR": str(folder.resolve())}
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log) as process,
    ):
        try:
            server = S3Server(process.pid, f"http://127.0.0.1:{ports['s3.port']}")
            _await_bucket(process, server.endpoint, folder)
            yield server
        finally:
            process.kill()
            for part in _PARTS:  # It has no option that moves these.
                name = f"seaweedfs-{part}-grpc-{ports[f'{part}.port.grpc']}.sock"
                Path("/tmp", name).unlink(missing_ok=True)
