"""A TCP forwarder, which stands in for a Kubernetes Service or for Docker's published port."""

import itertools
import socket
from collections.abc import Callable
from contextlib import suppress
from threading import Thread

Address = tuple[str, int]


def _copy(source: socket.socket, target: socket.socket) -> None:
    with suppress(OSError):
        while data := source.recv(65536):
            target.sendall(data)
    with suppress(OSError):
        target.shutdown(socket.SHUT_RDWR)


def _relay(client: socket.socket, backend: Address) -> None:
    with client, suppress(OSError), socket.create_connection(backend) as server:
        replies = Thread(target=_copy, args=(server, client), daemon=True)
        replies.start()
        _copy(client, server)
        replies.join()


class Forwarder:
    """Gives each new connection to the next of the current backends."""

    def __init__(self, address: Address, backends: Callable[[], list[Address]]) -> None:
        self._listener = socket.create_server(address)
        self._backends = backends
        self._thread = Thread(target=self._accept, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._thread.join()
        self._listener.close()

    def _accept(self) -> None:
        for turn in itertools.count():
            try:
                client, _ = self._listener.accept()
            except OSError:
                return
            if backends := self._backends():
                backend = backends[turn % len(backends)]
                Thread(target=_relay, args=(client, backend), daemon=True).start()
            else:
                client.close()
