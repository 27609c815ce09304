"""Runs the services of the Compose file, as `docker-compose config` resolves them."""

import functools
import json
from contextlib import ExitStack
from graphlib import TopologicalSorter

from .container import Container, ContainerSpec, new_volume
from .etcd import Etcd
from .forwarder import Forwarder
from .image import image
from .network import Network
from .support import CHECKOUT, Json, eventually, new_folder, run


@functools.cache
def services() -> dict[str, Json]:
    config = run("docker-compose", "--file", CHECKOUT / "packaging/compose.yaml", "config",
                 "--format", "json")
    return dict(json.loads(config)["services"])


def _health_check(service: Json) -> list[str]:
    kind, *command = service["healthcheck"]["test"]
    assert kind == "CMD", kind
    return list(command)


class Project:
    """The running services. All of them are healthy when the constructor returns."""

    def __init__(self, cleanup: ExitStack) -> None:
        self._cleanup = cleanup
        self._network = Network()
        self.containers: dict[str, Container] = {}
        needs = {name: service.get("depends_on", {}) for name, service in services().items()}
        for name in TopologicalSorter(needs).static_order():
            start = self._start_etcd if name == "etcd" else self._start_keel
            start(name, services()[name])
        for name in self.containers:
            self.wait_until_healthy(name)

    def wait_until_healthy(self, name: str) -> None:
        eventually(lambda: self.containers[name].execute(*_health_check(services()[name])))

    def _start_etcd(self, name: str, service: Json) -> None:
        """This machine's etcd stands in for the image, so a folder takes the volume's place."""
        [volume] = service["volumes"]
        data = f"--data-dir={volume['target']}"
        assert data in service["command"], service["command"]
        command = [f"--data-dir={new_folder('volume')}/etcd" if word == data else word
                   for word in service["command"]]
        etcd = Etcd(self._network, name, command)
        self._cleanup.callback(etcd.kill)
        eventually(lambda: etcd.execute(*_health_check(service)))

    def _start_keel(self, name: str, service: Json) -> None:
        assert image().has_name(service["image"]), service["image"]
        targets = [volume["target"] for volume in service.get("volumes", [])] + service["tmpfs"]
        container = Container(ContainerSpec(
            name=name, dns_name=name, command=service["entrypoint"] + (service["command"] or []),
            env=service["environment"], mounts=[new_volume(target) for target in targets],
        ), self._network)
        self._cleanup.callback(container.kill)
        self.containers[name] = container
        for port in service.get("ports", []):
            self._publish(container, port)

    def _publish(self, container: Container, port: Json) -> None:
        forwarder = Forwarder((port["host_ip"], int(port["published"])),
                              lambda: [(container.host.address, port["target"])])
        self._cleanup.callback(forwarder.close)
