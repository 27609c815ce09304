"""Reads the in-sync set that the failover plugin keeps in etcd."""

import asyncio
import json
from base64 import b64decode, b64encode
from contextlib import closing
from http.client import HTTPConnection, HTTPException

from .network import ADDRESSES, ETCD, NODES

ADDRESS = f"{ADDRESSES[ETCD]}:2379"

_STATE_KEY = b"/keel/DefaultCluster/broker-a/state"


def _count_in_sync() -> int:
    try:
        with closing(HTTPConnection(ADDRESS, timeout=1)) as connection:
            request = json.dumps({"key": b64encode(_STATE_KEY).decode()})
            connection.request("POST", "/v3/kv/range", request)
            found = json.load(connection.getresponse()).get("kvs")
    except (OSError, HTTPException, json.JSONDecodeError):
        return 0  # It is still starting.
    return len(json.loads(b64decode(found[0]["value"]))["in_sync"]) if found else 0


async def await_all_in_sync() -> None:
    while await asyncio.to_thread(_count_in_sync) < len(NODES):
        await asyncio.sleep(0.1)
