"""Clients that run outside the containers, and know only the published addresses."""

import sys
import uuid
from dataclasses import dataclass
from pathlib import Path

from .image import image
from .support import eventually, run


@dataclass(frozen=True)
class Clients:
    """Keel's commands speak Remoting, and Apache's Python client speaks gRPC."""

    remoting: str
    grpc: str
    credentials: tuple[str, ...] = ()

    def send(self, topic: str, body: str) -> None:
        self._keel("send", topic, stdin=f"{body}\n")

    def expect_stored(self, topic: str, bodies: set[str]) -> None:
        def read() -> None:
            lost = bodies - set(self._keel("consume", topic, "--until-end").splitlines())
            assert not lost, f"{topic} lacks these acknowledged messages: {sorted(lost)}"
        eventually(read)

    def round_trip_over_remoting(self, topic: str) -> None:
        body = uuid.uuid4().hex
        # A new topic takes a moment to reach every name server.
        eventually(lambda: self.send(topic, body))
        self.expect_stored(topic, {body})

    def round_trip_over_grpc(self, topic: str) -> str:
        body = uuid.uuid4().hex
        script = Path(__file__).with_name("apache_client.py")
        # With -I, the files beside the script cannot hide modules of the same name.
        eventually(lambda: run(sys.executable, "-IB", script, self.grpc, topic, body,
                               *self.credentials))
        return body

    def _keel(self, *arguments: str, stdin: str = "") -> str:
        return run(image().root / "usr/bin/keel", *arguments, "--nameserver", self.remoting,
                   stdin=stdin, env=dict(zip(("KEEL_USER", "KEEL_SECRET"), self.credentials)))
