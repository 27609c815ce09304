"""Sends one message with Apache's Python client, and receives it.

Usage: apache_client.py ENDPOINT TOPIC BODY [USER SECRET]
"""

import sys
from importlib import import_module


def main(endpoint: str, topic: str, body: str, *credentials: str) -> None:
    # The client has no type hints, so a plain import would not pass mypy.
    rocketmq = import_module("rocketmq")
    # The client would find its own address by connecting a socket to a public one.
    import_module("rocketmq.v5.util").Misc.get_local_ip = staticmethod(lambda: "127.0.0.1")
    config = rocketmq.ClientConfiguration(endpoint, rocketmq.Credentials(*credentials),
                                          request_timeout=20)

    message = rocketmq.Message()
    message.topic, message.body = topic, body.encode()
    producer = rocketmq.Producer(config, [topic])
    producer.startup()
    try:
        producer.send(message)
    finally:
        producer.shutdown()

    consumer = rocketmq.SimpleConsumer(config, "apache", {topic: rocketmq.FilterExpression()}, 5)
    consumer.startup()
    try:
        bodies: list[bytes] = []
        while message.body not in bodies:
            for received in consumer.receive(32, 60) or []:
                consumer.ack(received)
                bodies.append(received.body)
    finally:
        consumer.shutdown()


if __name__ == "__main__":
    main(*sys.argv[1:])
