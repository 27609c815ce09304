"""One run of the scenarios against one server, and the notes that it takes of each answer."""

import json
import time
from dataclasses import dataclass

from wire import PATIENCE_S, Connection, parse_json, parse_records, unpack_properties

_WITH_RECORDS = {11, 12, 33, 39, 309, 361, 200050, 200052}


@dataclass(frozen=True)
class Answer:
    code: int
    remark: str
    fields: dict
    # Parsed JSON, a list of messages, Java properties, or None.
    body: object


def _read(request_code, frame):
    fields, body = dict(frame.fields), frame.body
    if "properties" in fields:
        fields["properties"] = unpack_properties(fields["properties"])
    if not body:
        body = None
    elif body.startswith((b"{", b"[")):
        body = parse_json(body)
    elif request_code in _WITH_RECORDS:
        body = parse_records(body)
    else:
        body = dict(line.partition("=")[::2] for line in body.decode().splitlines())
    return Answer(frame.code, frame.remark, fields, body)


def encode(body):
    return body if isinstance(body, bytes) else json.dumps(body).encode()


def until(attempt, is_done):
    """Apache's broker does much of its work after it has answered."""
    deadline = time.monotonic() + PATIENCE_S
    while not is_done(outcome := attempt()) and time.monotonic() < deadline:
        time.sleep(0.05)
    return outcome


class Port:
    """A connection whose answers are noted under their request's code and a name for the case."""

    def __init__(self, session, address, credentials):
        self._session = session
        self.connection = Connection(address, session.is_binary, credentials)

    def call(self, code, fields=None, body=b""):
        """Takes no note."""
        opaque = self.connection.start(code, fields or {}, encode(body))
        return _read(code, self.connection.reply_to(opaque))

    def ask(self, code, case, fields=None, body=b"", settled=lambda answer: True, part=None):
        """Repeats the request until `settled` holds. `part` picks from the body what counts."""
        answer = until(lambda: self.call(code, fields, body), settled)
        self.note(code, case, answer, part)
        return answer

    def finish(self, code, case, opaque):
        self.note(code, case, _read(code, self.connection.reply_to(opaque)))

    def expect(self, code, case):
        """Waits for a request from the server."""
        frame = self.connection.request_from_server(code)
        self.note(code, case, _read(code, frame))
        return frame

    def note(self, code, case, answer, part=None):
        body = part(answer.body) if part and answer.body else answer.body
        self._session.note(code, case, answer.code, answer.remark,
                           {"header": answer.fields, "body": body})


class Session:
    def __init__(self, server, is_binary, credentials):
        self.addresses = server.addresses
        self.is_binary = is_binary
        self.credentials = credentials
        self.notes = {}
        self._ports = []
        self.broker = self.connect("remoting", credentials)
        self.name_server = self.connect("nameserver", credentials)

    def connect(self, name, credentials):
        self._ports.append(Port(self, self.addresses[name], credentials))
        return self._ports[-1]

    def close(self):
        for port in self._ports:
            port.connection.close()

    def name(self, word):
        """Both kinds of header are tried on one server, so each has names of its own."""
        return f"{word}-{'binary' if self.is_binary else 'json'}"

    def note(self, request, case, code, remark, content):
        assert (str(request), case) not in self.notes, (request, case)
        self.notes[str(request), case] = (code, remark, content)

    def create_topic(self, word, queues=1, attributes=""):
        topic = self.name(word)
        assert self.broker.call(17, topic_fields(topic, queues, attributes)).code == 0
        route = until(lambda: self.name_server.call(105, {"topic": topic}), succeeds)
        assert route.code == 0, route
        return topic

    def create_group(self, word, **settings):
        group = self.name(word)
        assert self.broker.call(200, body={"groupName": group} | settings).code == 0
        return group


def succeeds(answer):
    return answer.code == 0


def topic_fields(topic, queues=1, attributes=""):
    fields = {"topic": topic, "defaultTopic": "TBW102", "readQueueNums": queues,
              "writeQueueNums": queues, "perm": 6, "topicFilterType": "SINGLE_TAG", "order": False}
    return fields | ({"attributes": attributes} if attributes else {})
