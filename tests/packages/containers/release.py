"""Runs the pods and the Services that the chart renders."""

from contextlib import ExitStack, closing
from http.client import HTTPConnection

from . import helm
from .container import Container, ContainerSpec
from .forwarder import Address, Forwarder
from .network import OUTSIDE_ADDRESS, Network
from .pods import Secrets, container_spec, rendered_secrets
from .support import Json, eventually


def http_get(address: Address, path: str, headers: dict[str, str] | None = None) -> str:
    with closing(HTTPConnection(*address, timeout=10)) as connection:
        connection.request("GET", path, headers=headers or {})
        response = connection.getresponse()
        body = response.read().decode()
    assert response.status == 200, f"{address} answers {path} with {response.status}: {body}"
    return body


class Pod(Container):
    """A container with the labels, the ports and the probes of its pod."""

    def __init__(self, spec: ContainerSpec, network: Network, template: Json) -> None:
        super().__init__(spec, network)
        self.labels: Json = template["metadata"]["labels"]
        self.grace_s: int = template["spec"]["terminationGracePeriodSeconds"]
        self._container: Json = template["spec"]["containers"][0]

    def address_of(self, port_name: str) -> Address:
        ports = {port["name"]: port["containerPort"] for port in self._container["ports"]}
        return self.host.address, ports[port_name]

    def probe(self) -> None:
        self.expect_running()
        for kind in ("startupProbe", "livenessProbe", "readinessProbe"):
            request = self._container[kind]["httpGet"]
            http_get(self.address_of(request["port"]), request["path"])


class Release:
    """An installed chart. Every pod has passed its probes when the constructor returns."""

    def __init__(self, cleanup: ExitStack, network: Network, values: Json,
                 secrets: Secrets) -> None:
        self.objects = helm.render(values)
        self.secrets = secrets | rendered_secrets(self.objects)
        self.pods: dict[str, Pod] = {}
        for stateful_set in helm.of_kind(self.objects, "StatefulSet").values():
            for ordinal in range(stateful_set["spec"]["replicas"]):
                spec = container_spec(stateful_set, ordinal, self.objects, self.secrets)
                self.pods[spec.name] = Pod(spec, network, stateful_set["spec"]["template"])
                cleanup.callback(self.pods[spec.name].kill)
        for pod in self.pods.values():
            eventually(pod.probe)

        for service in helm.of_kind(self.objects, "Service").values():
            if service["spec"].get("type") == "LoadBalancer":
                for port in service["spec"]["ports"]:
                    cleanup.callback(self._expose(service, port).close)

    def endpoints(self, service: Json, port: Json) -> list[Address]:
        return [pod.address_of(port["targetPort"]) for pod in self.pods.values()
                if pod.is_running and helm.selects(service["spec"]["selector"], pod.labels)]

    def _expose(self, service: Json, port: Json) -> Forwarder:
        return Forwarder((OUTSIDE_ADDRESS, port["port"]), lambda: self.endpoints(service, port))
