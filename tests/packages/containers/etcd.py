"""This machine's etcd, in a network namespace of its own."""

import subprocess

from .network import Network
from .support import eventually, new_folder, run


class Etcd:
    """Starts at once, and is healthy when the constructor returns."""

    def __init__(self, network: Network, name: str, command: list[str]) -> None:
        self.host = network.add_host(name)
        folder = new_folder(name)
        with (folder / "log").open("w") as log:
            self._process = subprocess.Popen([*self.host.prefix, *command],
                                             cwd=folder, stdout=log, stderr=log)
        eventually(lambda: self.execute("etcdctl", "endpoint", "health"))

    def execute(self, *command: str) -> str:
        return run(*self.host.prefix, *command)

    def require_login(self, user: str, password: str) -> None:
        """The user gets only the keys that the manual says Keel needs."""
        for command in ("user add root:unused", "user grant-role root root",
                        f"user add {user}:{password}", "role add keel",
                        "role grant-permission keel --prefix readwrite /keel/",
                        f"user grant-role {user} keel", "auth enable"):
            self.execute("etcdctl", "--command-timeout=60s", *command.split())

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()
