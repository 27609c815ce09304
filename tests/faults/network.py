"""One network namespace for each server, on a bridge in the clients' namespace."""

import subprocess
from collections import defaultdict
from collections.abc import Iterable

from .errors import TrialError

NODES = ("node1", "node2", "node3")
NAMESERVERS = ("nameserver1", "nameserver2")
ETCD = "etcd"
CLIENTS = "clients"
HOSTS = (*NODES, *NAMESERVERS, ETCD, CLIENTS)
ADDRESSES = {host: f"10.0.0.{number}" for number, host in enumerate(HOSTS, start=1)}

# What runs under this has a network with no way out, and its own mounts and processes. The kernel
# removes them all when it ends, or when its parent does, however that happens.
PRIVATE = (
    "setpriv", "--pdeathsig", "KILL",
    "unshare", "--map-root-user", "--net", "--mount-proc", "--pid", "--kill-child",
)


def on(host: str) -> list[str]:
    """The prefix that runs a command there, as the same process."""
    return [] if host == CLIENTS else ["ip", "netns", "exec", host]


def run(command: list[str], script: str = "") -> None:
    finished = subprocess.run(command, input=script, capture_output=True, text=True)
    if finished.returncode != 0:
        raise TrialError(f"{' '.join(command)} failed: {finished.stderr.strip()}")


class Network:
    """Only for a process that runs under PRIVATE."""

    def __init__(self) -> None:
        self._unheard: dict[str, set[str]] = defaultdict(set)
        run(["mount", "-t", "tmpfs", "tmpfs", "/run"])  # `ip netns` keeps its names there.
        run(["ip", "link", "add", "eth0", "type", "bridge"])
        for host in HOSTS:
            if host != CLIENTS:
                run(["ip", "-batch", "-"], f"""netns add {host}
                    link add {host} type veth peer name eth0 netns {host}
                    link set {host} master eth0 up""")
            run([*on(host), "ip", "-batch", "-"], f"""link set lo up
                address add {ADDRESSES[host]}/24 dev eth0
                link set eth0 up""")

    def drop(self, senders: Iterable[str], receiver: str) -> None:
        """Packets are dropped as they arrive, since a sender would be told of its own filter."""
        self._unheard[receiver].update(ADDRESSES[sender] for sender in senders)
        run([*on(receiver), "nft", "-f", "-"], f"""flush ruleset
            table ip faults {{
              chain input {{
                type filter hook input priority 0
                ip saddr {{ {", ".join(self._unheard[receiver])} }} drop
              }}
            }}""")

    def heal(self, receiver: str) -> None:
        if self._unheard.pop(receiver, None):
            run([*on(receiver), "nft", "flush", "ruleset"])
