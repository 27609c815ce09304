"""Lints and renders the packaged chart."""

import functools
import json
from pathlib import Path

from .support import Json, new_folder, package, run

RELEASE = "mq"
NAMESPACE = "shop"

# Helm has the YAML parser of Kubernetes and Python has none, so a second chart converts to JSON.
_TO_JSON = r"""
{{- $objects := list }}
{{- range splitList "\n---\n" .Values.text }}{{ $objects = append $objects (fromYaml .) }}{{ end }}
{{ toJson (dict "objects" $objects) }}
"""


def _helm(*command: str, values: Json) -> str:
    return run("helm", *command, package("keel-*.tgz"), "--namespace", NAMESPACE, "--values", "-",
               stdin=json.dumps(values))


@functools.cache
def _converter() -> Path:
    chart = new_folder("to-json")
    (chart / "Chart.yaml").write_text("{apiVersion: v2, name: to-json, version: 1.0.0}")
    (chart / "templates").mkdir()
    (chart / "templates/objects.yaml").write_text(_TO_JSON)
    return chart


def lint(values: Json) -> None:
    _helm("lint", "--strict", values=values)


def render(values: Json) -> list[Json]:
    text = _helm("template", RELEASE, values=values)
    converted = run("helm", "template", _converter(), "--set-file", "text=/dev/stdin", stdin=text)
    return [item for item in json.loads(converted[converted.index("{"):])["objects"] if item]


def of_kind(objects: list[Json], kind: str) -> dict[str, Json]:
    """Returns those objects by their names."""
    return {item["metadata"]["name"]: item for item in objects if item["kind"] == kind}


def selects(selector: Json, labels: Json) -> bool:
    return selector.items() <= labels.items()
