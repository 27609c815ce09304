"""Starts Keel, or Apache's name server, broker and proxy, with settings that mean the same."""

import json
import os
import signal
import subprocess
from pathlib import Path

REPOSITORY = Path(__file__).parents[3]
ADMIN = ("operator", "a-long-secret")

_KEEL = """
replication.standalone = {}
filter.tag = {}
filter.sql92 = {}
allocator.average = {}
storage.commitlog.path = "store"
transport.grpc.listen = "127.0.0.1:0"
transport.remoting = {listen = "127.0.0.1:0", nameserver_listen = "127.0.0.1:0"}

[broker]
delay_levels = ["1s", "1s", "1s", "1s"]
transaction_timeout = "2s"
transaction_check_interval = "1s"
"""

_APACHE = {
    "messageDelayLevel": "1s 1s 1s 1s",
    "transactionTimeOut": 2000,
    "transactionCheckInterval": 1000,
    "transactionOpBatchInterval": 100,
    # Keel has these without a switch.
    "enablePropertyFilter": "true",
    "recallMessageEnable": "true",
    "traceTopicEnable": "true",
    "enableMixedMessageType": "true",
    "enableLmq": "true",
    "enableMultiDispatch": "true",
    # A cold JVM on a busy machine would otherwise refuse sends as "system busy".
    "brokerFastFailureEnable": "false",
    "osPageCacheBusyTimeOutMills": 30000,
}

_PROVIDER = "org.apache.rocketmq.auth.{}.provider.Local{}MetadataProvider"
_APACHE_WITH_USERS = {
    "authenticationEnabled": "true",
    "authorizationEnabled": "true",
    "authenticationMetadataProvider": _PROVIDER.format("authentication", "Authentication"),
    "authorizationMetadataProvider": _PROVIDER.format("authorization", "Authorization"),
    "initAuthenticationUser": json.dumps({"username": ADMIN[0], "password": ADMIN[1]}),
    "innerClientAuthenticationCredentials":
        json.dumps({"accessKey": ADMIN[0], "secretKey": ADMIN[1]}),
}
_PROXY_WITH_USERS = {
    "authenticationEnabled": True,
    "enableAclRpcHookForClusterMode": True,
    "authenticationMetadataProvider":
        "org.apache.rocketmq.proxy.auth.ProxyAuthenticationMetadataProvider",
    "innerClientAuthenticationCredentials":
        _APACHE_WITH_USERS["innerClientAuthenticationCredentials"],
}


class Server:
    """A child process. Its addresses are known once `await_ready` has returned."""

    def __init__(self, folder, command):
        self._folder = folder
        with open(folder / "output.log", "w") as log:
            self._process = subprocess.Popen(
                command, cwd=folder, stdout=subprocess.PIPE, stderr=log, text=True,
                env=os.environ | {"JDK_JAVA_OPTIONS": "-XX:TieredStopAtLevel=1"})
        self.addresses = {}

    def await_ready(self):
        line = self._process.stdout.readline()
        assert line.startswith("ready "), f"the server did not start; see {self._folder}"
        self.addresses = dict(field.split("=") for field in line.split()[1:])

    def stop(self):
        # An orderly stop takes Apache's broker 15 s, to save a store that nobody will read.
        for name in self.addresses.keys() & {"broker_pid", "proxy_pid"}:
            os.kill(int(self.addresses[name]), signal.SIGKILL)
        self._process.terminate()
        self._process.communicate()


def start_keel(folder, has_users):
    folder.mkdir(parents=True)
    users = '[users.{}]\nsecret = "{}"\nadmin = true\nread_secrets = true\n'.format(*ADMIN)
    (folder / "keel.toml").write_text(_KEEL + (users if has_users else ""))
    return Server(folder, [os.environ["KEEL_BIN"], "serve", "-c", "keel.toml"])


def start_apache(folder, has_users):
    folder.mkdir(parents=True)
    command = [REPOSITORY / "tests/apache/serve", "--dir", ".", "--max-heap", "1g",
               "--separate-proxy", "--ordered-topics"]
    for key, value in (_APACHE | (_APACHE_WITH_USERS if has_users else {})).items():
        command += ["--set", f"{key}={value}"]
    for key, value in (_PROXY_WITH_USERS if has_users else {}).items():
        command += ["--proxy-set", f"{key}={json.dumps(value)}"]
    return Server(folder, command)
