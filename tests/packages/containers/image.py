"""Unpacks the image with skopeo and umoci."""

import functools
import gzip
import json
import shutil
import tarfile
from dataclasses import dataclass
from pathlib import Path

from .support import Json, new_folder, package, run


@dataclass(frozen=True)
class Image:
    """The unpacked image. All containers share its root, since none can write to it."""

    tags: list[str]
    config: Json
    bundle: Path

    @property
    def root(self) -> Path:
        return self.bundle / "rootfs"

    @property
    def health_check(self) -> list[str]:
        kind, *command = self.config["Healthcheck"]["Test"]
        assert kind == "CMD", kind
        return list(command)

    def has_name(self, name: str) -> bool:
        return f"docker.io/library/{name}" in self.tags


@functools.cache
def image() -> Image:
    folder = new_folder("image")
    # The skopeo of Debian 12 cannot read a compressed archive.
    archive = folder / "image.tar"
    with gzip.open(package("keel-*-image-*.tar.gz")) as packed, archive.open("wb") as plain:
        shutil.copyfileobj(packed, plain)
    with tarfile.open(archive) as files:
        manifest = files.extractfile("manifest.json")
        assert manifest
        tags = json.load(manifest)[0]["RepoTags"]

    # The health check is read from Docker's form, because the OCI form has no field for it.
    source = f"docker-archive:{archive}"
    config = json.loads(run("skopeo", "inspect", "--config", "--raw", source))["config"]
    run("skopeo", "copy", source, f"oci:{folder}/oci:keel")
    run("umoci", "unpack", "--image", f"{folder}/oci:keel", folder / "bundle")
    return Image(tags, config, folder / "bundle")
