"""One network namespace for each container, on a bridge in the tests' private namespace."""

import functools
import itertools
import os
from dataclasses import dataclass
from pathlib import Path

from .support import new_folder, run

# The tests' clients reach a load balancer here.
OUTSIDE_ADDRESS = "10.0.0.254"

_numbers = itertools.count(1)


@functools.cache
def _make_bridge() -> None:
    if os.getpid() != 1:
        raise RuntimeError("Start these tests with ./run, which gives them a private network.")
    run("mount", "-t", "tmpfs", "tmpfs", "/run")  # `ip netns` keeps its names there.
    # A bridge with no address of its own would change it as containers come and go.
    run("ip", "-batch", "-", stdin=f"""link set lo up
        link add bridge0 address 02:00:00:00:00:01 type bridge
        address add {OUTSIDE_ADDRESS}/24 dev bridge0
        link set bridge0 up""")


@dataclass(frozen=True)
class Host:
    """A network namespace with one address."""

    namespace: str
    address: str

    @property
    def prefix(self) -> list[str]:
        """These words run a command there, as the same process."""
        return ["ip", "netns", "exec", self.namespace]


class Network:
    """Hosts that know each other by name. The clients do not get those names."""

    def __init__(self) -> None:
        _make_bridge()
        self.hosts_file: Path = new_folder("network") / "hosts"
        self._addresses = {"localhost": "127.0.0.1"}

    def add_host(self, name: str) -> Host:
        """A name that exists moves to a new address, as that of a replaced pod does."""
        number = next(_numbers)
        host = Host(f"host{number}", f"10.0.0.{number}")
        run("ip", "-batch", "-", stdin=f"""netns add {host.namespace}
            link add {host.namespace} type veth peer name eth0 netns {host.namespace}
            link set {host.namespace} master bridge0 up""")
        run(*host.prefix, "ip", "-batch", "-", stdin=f"""link set lo up
            address add {host.address}/24 dev eth0
            link set eth0 up""")
        self._addresses[name] = host.address
        self._write_hosts_file()
        return host

    def _write_hosts_file(self) -> None:
        # Running containers read the file, so it is overwritten in place and never shrinks.
        lines = [f"{address:15} {name}\n" for name, address in self._addresses.items()]
        self.hosts_file.touch()
        self.hosts_file.chmod(0o644)
        with self.hosts_file.open("r+") as file:
            file.write("".join(lines))
