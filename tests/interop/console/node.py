"""One Keel node of a test's own, which keeps its ports and its data through restarts."""

import json
import os
import socket
import struct
import subprocess

from browser import OPENER, eventually
from monitored_cluster import free_addresses


def frame(code, number, fields, body):
    head = json.dumps({"code": code, "opaque": number, "extFields": fields}).encode()
    return struct.pack(">II", 4 + len(head) + len(body), len(head)) + head + body


class Node:
    def __init__(self, folder):
        folder.mkdir()
        self.folder = folder
        self.address = free_addresses(["http", "remoting", "nameserver"])
        self.site = f"http://{self.address['http']}"
        self.process = None

    def start(self, more_settings=""):
        (self.folder / "keel.toml").write_text(f"""
            [transport.http]
            listen = "{self.address["http"]}"
            [transport.remoting]
            listen = "{self.address["remoting"]}"
            nameserver_listen = "{self.address["nameserver"]}"
            [storage.commitlog]
            path = "data"
            [replication.standalone]
            [filter.tag]
            [filter.sql92]
            [allocator.average]
            {more_settings}""")
        with open(self.folder / "keel.log", "a") as log:
            self.process = subprocess.Popen(
                [os.environ["KEEL_BIN"], "serve", "-c", "keel.toml"],
                cwd=self.folder, stdout=log, stderr=log)
        eventually(self.is_ready)

    def is_ready(self):
        assert self.process.poll() is None, (self.folder / "keel.log").read_text()
        try:
            with OPENER.open(f"{self.site}/readyz"):
                return True
        except OSError:
            return False

    def kill(self):
        self.process.kill()
        self.process.wait()

    def command(self, *arguments):
        return [os.environ["KEEL_BIN"], *arguments, "-n", self.address["nameserver"]]

    def keel(self, *arguments, lines=""):
        return subprocess.run(self.command(*arguments), input=lines, text=True,
                              stdout=subprocess.PIPE, check=True).stdout

    def json(self, *arguments):
        return json.loads(self.keel(*arguments, "--json"))

    def connect(self):
        return socket.create_connection(tuple(self.address["remoting"].split(":")))

    def requests(self, all_fields, code, body=b""):
        """Remoting requests, for what no command does. It gives each reply's fields."""
        replies = {}
        with self.connect() as peer, peer.makefile("rb") as stream:
            for first in range(0, len(all_fields), 200):
                batch = all_fields[first:first + 200]
                for number, fields in enumerate(batch, first):
                    peer.sendall(frame(code, number, fields, body))
                for _ in batch:
                    size, head_size = struct.unpack(">II", stream.read(8))
                    reply = json.loads(stream.read(size - 4)[:head_size])
                    assert reply["code"] == 0, reply
                    replies[reply["opaque"]] = reply.get("extFields")
        return [replies[number] for number in sorted(replies)]

    def store(self, topic, body=b"body", count=1, **properties):
        """Sends to the topic's first queue, and gives the positions. "{}" numbers a property."""
        def fields(number):
            text = "".join(f"{name}\1{value.replace('{}', str(number))}\2"
                           for name, value in properties.items())
            return {"topic": topic, "queueId": "0", "bornTimestamp": "0", "properties": text}

        receipts = self.requests([fields(number) for number in range(count)], 10, body)
        return [int(receipt["msgId"][16:], 16) for receipt in receipts]

    def joined(self, client_id, group, subscription):
        """A connection that is a member of the group for as long as it is open."""
        consumer = {"groupName": group, "consumeType": "CONSUME_PASSIVELY",
                    "messageModel": "CLUSTERING", "subscriptionDataSet": [subscription]}
        heartbeat = json.dumps({"clientID": client_id, "consumerDataSet": [consumer]})
        peer = self.connect()
        peer.sendall(frame(34, 0, {}, heartbeat.encode()))
        peer.recv(1)
        return peer

    def make_dead_letters(self, group, positions):
        self.requests(
            [{"group": group, "offset": str(one), "delayLevel": "-1"} for one in positions], 36)
