"""Turns a rendered StatefulSet into containers, as Kubernetes would."""

import os
import re
from base64 import b64decode
from pathlib import Path

from .container import ContainerSpec, Mount
from .helm import NAMESPACE, of_kind
from .image import image
from .support import Json, new_folder

Secrets = dict[str, dict[str, str]]


def rendered_secrets(objects: list[Json]) -> Secrets:
    return {name: {key: b64decode(value).decode() for key, value in secret["data"].items()}
            for name, secret in of_kind(objects, "Secret").items()}


def _expand(text: str, env: dict[str, str]) -> str:
    """Kubernetes replaces $(NAME) and $$, and leaves a name that it does not know."""
    return re.sub(r"\$\$|\$\(([^)]*)\)",
                  lambda match: "$" if match[0] == "$$" else env.get(match[1], match[0]), text)


def _files_of(volume: Json, objects: list[Json], secrets: Secrets) -> tuple[dict[str, str], int]:
    """Returns the volume's files and their mode."""
    if "configMap" in volume:
        return of_kind(objects, "ConfigMap")[volume["configMap"]["name"]]["data"], 0o644
    if "secret" in volume:
        return secrets[volume["secret"]["secretName"]], volume["secret"]["defaultMode"]
    if "projected" in volume:
        sources = [source["secret"] for source in volume["projected"]["sources"]]
        files = {item["path"]: secrets[source["name"]][item["key"]]
                 for source in sources for item in source["items"]}
        return files, volume["projected"]["defaultMode"]
    assert "emptyDir" in volume, volume
    return {}, 0


def _make_volume(files: dict[str, str], mode: int, fs_group: int) -> Path:
    """Root owns a volume, so the container can use it only through the pod's fsGroup."""
    folder = new_folder("volume")
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    for path in (folder, *folder.rglob("*")):
        os.chown(path, 0, fs_group)
        path.chmod(0o2770 if path.is_dir() else mode)
    return folder


def container_spec(stateful_set: Json, ordinal: int, objects: list[Json],
                   secrets: Secrets) -> ContainerSpec:
    name = f"{stateful_set['metadata']['name']}-{ordinal}"
    spec = stateful_set["spec"]
    pod = spec["template"]["spec"]
    security = pod["securityContext"]
    [container] = pod["containers"]
    assert image().has_name(container["image"]), container["image"]

    # A pod that is not ready has a name only if its headless Service says so.
    headless = of_kind(objects, "Service")[spec["serviceName"]]["spec"]
    assert headless["clusterIP"] == "None" and headless["publishNotReadyAddresses"], headless

    fields = {"metadata.name": name}
    env = {entry["name"]: entry.get("value") or fields[entry["valueFrom"]["fieldRef"]["fieldPath"]]
           for entry in container["env"]}

    contents = {volume["name"]: _files_of(volume, objects, secrets) for volume in pod["volumes"]}
    for claim in spec.get("volumeClaimTemplates", []):
        contents[claim["metadata"]["name"]] = {}, 0
    mounts = [Mount(_make_volume(*contents[mount["name"]], security["fsGroup"]),
                    mount["mountPath"], mount.get("readOnly", False))
              for mount in container["volumeMounts"]]

    return ContainerSpec(
        name=name,
        dns_name=f"{name}.{spec['serviceName']}.{NAMESPACE}.svc.cluster.local",
        command=[_expand(word, env) for word in container["command"] + container["args"]],
        env=env, user=(security["runAsUser"], security["runAsGroup"]), mounts=mounts)
