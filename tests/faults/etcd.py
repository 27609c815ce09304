"""Starts etcd, and reads the in-sync set that the failover plugin keeps there."""

import json
import ssl
from base64 import b64decode, b64encode
from contextlib import closing
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from pathlib import Path

from .certificates import AUTHORITY, CERTIFICATE, PRIVATE_KEY
from .network import ADDRESSES, ETCD
from .remoting import BROKER

ADDRESS = f"{ADDRESSES[ETCD]}:2379"

_STATE_KEY = f"/keel/DefaultCluster/{BROKER}/state".encode()


def command(has_tls: bool) -> list[str]:
    url = f"{'https' if has_tls else 'http'}://{ADDRESS}"
    tls = ["--cert-file", CERTIFICATE, "--key-file", PRIVATE_KEY,
           "--client-cert-auth", "--trusted-ca-file", AUTHORITY]
    return ["etcd", "--data-dir", ETCD, "--listen-client-urls", url,
            "--advertise-client-urls", url, *(tls if has_tls else [])]


def tls_context(folder: Path) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(folder / AUTHORITY)
    context.load_cert_chain(folder / CERTIFICATE, folder / PRIVATE_KEY)
    return context


def count_in_sync(tls: ssl.SSLContext | None) -> int:
    try:
        with closing(HTTPSConnection(ADDRESS, timeout=1, context=tls) if tls
                     else HTTPConnection(ADDRESS, timeout=1)) as connection:
            request = json.dumps({"key": b64encode(_STATE_KEY).decode()})
            connection.request("POST", "/v3/kv/range", request)
            found = json.load(connection.getresponse()).get("kvs")
    except (OSError, HTTPException, json.JSONDecodeError):
        return 0  # It is still starting.
    return len(json.loads(b64decode(found[0]["value"]))["in_sync"]) if found else 0
