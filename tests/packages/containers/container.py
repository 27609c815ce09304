"""Runs a container of the image under an OCI runtime."""

import json
import os
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from .image import image
from .network import Network
from .support import PATIENCE_S, WORK, Json, eventually, new_folder, run

_RUNTIME_NAME = os.environ["OCI_RUNTIME"]
_RUNTIME = [_RUNTIME_NAME, "--root", str(WORK / "runtime")]
if Path(_RUNTIME_NAME).name == "crun":
    # The tests set no limits, and many build machines let nobody create cgroups.
    _RUNTIME.append("--cgroup-manager=disabled")


@dataclass(frozen=True)
class Mount:
    source: Path
    target: str
    is_read_only: bool = False


@dataclass(frozen=True)
class ContainerSpec:
    """What a container has besides the image's defaults."""

    name: str
    dns_name: str
    command: list[str] | None = None
    env: Mapping[str, str] = field(default_factory=dict)
    user: tuple[int, int] | None = None
    mounts: list[Mount] = field(default_factory=list)


def new_volume(target: str) -> Mount:
    """Docker gives a new volume the owner and the mode of the image's folder."""
    folder, original = new_folder("volume"), (image().root / target.lstrip("/")).stat()
    os.chown(folder, original.st_uid, original.st_gid)
    folder.chmod(original.st_mode)
    return Mount(folder, target)


class Container:
    """A container with a read-only root and no capabilities. It starts at once."""

    def __init__(self, spec: ContainerSpec, network: Network) -> None:
        self.spec = spec
        self._network = network
        self.start()

    def start(self) -> None:
        """Each start has a new address and the same volumes."""
        self.host = self._network.add_host(self.spec.dns_name)
        bundle = new_folder(self.spec.name)
        (bundle / "config.json").write_text(json.dumps(self._runtime_config(), indent=2))
        self._id = f"keel-{bundle.name}"
        self._log = bundle / "log"
        with self._log.open("w") as log:
            self._process = subprocess.Popen([*_RUNTIME, "run", "--bundle", bundle, self._id],
                                             stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    def expect_running(self) -> None:
        """The error is not one that `eventually` retries, so a crash fails the test at once."""
        if not self.is_running:
            raise RuntimeError(f"{self.spec.name} has exited:\n{self._log.read_text()}")

    def execute(self, *command: str) -> str:
        self.expect_running()
        return run(*_RUNTIME, "exec", self._id, *command)

    def stop(self, grace_s: float) -> int:
        """Returns the exit code, and fails if the grace period is not enough."""
        run(*_RUNTIME, "kill", self._id, "TERM")
        return self._process.wait(grace_s)

    def kill(self) -> None:
        # The runtime cannot signal a container that it is still creating.
        eventually(lambda: self.is_running and run(*_RUNTIME, "kill", self._id, "KILL"))
        self._process.wait(PATIENCE_S)

    def _runtime_config(self) -> Json:
        config: Json = json.loads((image().bundle / "config.json").read_text())
        config["root"] = {"path": str(image().root), "readonly": True}
        config["hostname"] = self.spec.name

        process = config["process"]
        env = dict(entry.split("=", 1) for entry in process["env"]) | dict(self.spec.env)
        process.update(terminal=False, capabilities={}, rlimits=[],
                       args=self.spec.command or process["args"],
                       env=[f"{name}={value}" for name, value in env.items()])
        if self.spec.user:
            process["user"] = dict(zip(("uid", "gid"), self.spec.user))

        # umoci puts a tmpfs on the image's volume, which would hide a volume that is missing.
        left_out = {"/sys/fs/cgroup", *image().config["Volumes"]}
        config["mounts"] = [m for m in config["mounts"] if m["destination"] not in left_out]
        for mount in [Mount(self._network.hosts_file, "/etc/hosts", True), *self.spec.mounts]:
            config["mounts"].append({
                "type": "bind", "source": str(mount.source), "destination": mount.target,
                "options": ["bind", "ro" if mount.is_read_only else "rw"]})

        del config["linux"]["resources"]
        for namespace in config["linux"]["namespaces"]:
            if namespace["type"] == "network":
                namespace["path"] = f"/run/netns/{self.host.namespace}"
        return config
