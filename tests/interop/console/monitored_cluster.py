"""Three failover replicas, a second broker group, a name server, etcd and Prometheus."""

import json
import os
import socket
import subprocess
from contextlib import ExitStack
from urllib.error import HTTPError
from urllib.parse import urlencode

from browser import OPENER

REPLICAS = ("a1", "a2", "a3")
BROKERS = (*REPLICAS, "b1")
NODES = ("ns", *BROKERS)


def free_addresses(names):
    """Prometheus takes 5 s to find its targets, so it must know them before they have started."""
    with ExitStack() as stack:
        probes = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in names]
        return {name: "127.0.0.1:%d" % probe.getsockname()[1] for name, probe in zip(names, probes)}


class MonitoredCluster:
    """Each process keeps its files and its log in `folder`. `address` has each node's HTTP port."""

    def __init__(self, folder, rules=None):
        self.folder = folder
        self.rules = rules
        self.processes = {}
        self.address = free_addresses([*NODES, "nameserver", "etcd", "etcd-peer", "prometheus"])

    def start(self):
        self.folder.mkdir()
        if self.rules:
            self.start_prometheus()
        self.start_etcd()
        for name in NODES:
            self.make_certificate(name, days=365)
            (self.folder / f"{name}.toml").write_text(self.configuration(name))
            self.start_node(name)

    def close(self):
        for name in list(self.processes):
            self.kill(name)

    def kill(self, name):
        process = self.processes.pop(name)
        process.kill()
        process.wait()

    def launch(self, name, *command):
        with open(self.folder / f"{name}.log", "a") as log:
            self.processes[name] = subprocess.Popen(
                command, cwd=self.folder, stdout=log, stderr=log)

    def start_node(self, name):
        self.launch(name, os.environ["KEEL_BIN"], "serve", "-c", f"{name}.toml")

    def start_etcd(self):
        client, peer = (f"http://{self.address[name]}" for name in ("etcd", "etcd-peer"))
        self.launch("etcd", "etcd", "--data-dir=etcd", f"--listen-client-urls={client}",
                    f"--advertise-client-urls={client}", f"--listen-peer-urls={peer}",
                    f"--initial-advertise-peer-urls={peer}", f"--initial-cluster=default={peer}")

    def start_prometheus(self):
        job = {"job_name": "keel",
               "static_configs": [{"targets": [self.address[name] for name in NODES]}]}
        (self.folder / "prometheus.yml").write_text(json.dumps(
            {"global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
             "rule_files": [str(self.rules)], "scrape_configs": [job]}))
        self.launch("prometheus", "prometheus", "--config.file=prometheus.yml",
                    "--storage.tsdb.path=samples",
                    f"--web.listen-address={self.address['prometheus']}")

    def make_certificate(self, name, days):
        subprocess.run(
            ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
             "-noenc", "-days", str(days), "-subj", "/CN=localhost",
             "-keyout", f"{name}.key", "-out", f"{name}.pem"],
            cwd=self.folder, check=True, capture_output=True)

    def configuration(self, name):
        transports = f"""
            [transport.http]
            listen = "{self.address[name]}"
            [transport.remoting]
            listen = "127.0.0.1:0"
            certificate = "{name}.pem"
            private_key = "{name}.key"
            """
        if name == "ns":
            return transports + f'nameserver_listen = "{self.address["nameserver"]}"\n'
        broker = f"""
            [broker]
            name = "broker-{name[0]}"
            nameservers = ["{self.address["nameserver"]}"]
            [filter.tag]
            [allocator.average]
            [storage.commitlog]
            path = "{name}"
            """
        if name not in REPLICAS:
            return transports + broker + "[replication.standalone]\n"
        return transports + broker + f"""
            [archive.folder]
            path = "archive"
            [replication.failover]
            id = {name[1]}
            listen = "127.0.0.1:0"
            etcd = ["{self.address["etcd"]}"]
            """

    def keel(self, *arguments, lines="", check=True):
        command = [os.environ["KEEL_BIN"], *arguments, "-n", self.address["nameserver"]]
        done = subprocess.run(command, input=lines, text=True, capture_output=True)
        assert done.returncode == 0 or not check, done.stderr
        return done

    def ask_prometheus(self, path, **arguments):
        url = f"http://{self.address['prometheus']}/api/v1/{path}?{urlencode(arguments)}"
        try:
            with OPENER.open(url) as reply:
                return json.load(reply)["data"]
        except HTTPError as error:
            raise AssertionError(f"{arguments}: {error.read().decode()}") from None

    def query(self, expression):
        return self.ask_prometheus("query", query=expression)["result"]
