import os

from fixture import SHORTEST_INVISIBLE_S, ClientTest, delivery_of, receive, take


class SimpleConsumerTest(ClientTest):
    def test_message_arrives_whole(self):
        producer, consumer = self.producer(), self.simple_consumer()
        message = self.message(b"binary\x00\xff", tag="paid", keys="order-1")
        message.add_property("city", "杭州")

        receipt = producer.send(message)

        got = take(consumer)
        self.assertEqual(delivery_of(got), (receipt.message_id, self.topic, b"binary\x00\xff", 1))
        self.assertEqual(got.tag, "paid")
        self.assertEqual(got.keys, {"order-1"})
        self.assertEqual(got.properties, {"city": "杭州"})
        self.assertFalse(got.corrupted)

    def test_largest_body_arrives(self):
        producer, consumer = self.producer(), self.simple_consumer()
        body = os.urandom(4 << 20)

        producer.send(self.message(body))

        self.assertTrue(take(consumer).body == body, "the body differs")

    def test_tags_filter(self):
        producer, consumer = self.producer(), self.simple_consumer(tags="red || blue")

        for tag in "green", "red", "grey", "blue":
            producer.send(self.message(b"paint", tag=tag))

        self.assertCountEqual([take(consumer).tag, take(consumer).tag], ["red", "blue"])
        self.assertFalse(consumer.receive(32, 60))

    def test_only_unacknowledged_message_returns(self):
        producer, consumer = self.producer(), self.simple_consumer()
        producer.send(self.message(b"done"))
        consumer.ack(receive(consumer, SHORTEST_INVISIBLE_S))
        sent = producer.send(self.message(b"dropped"))

        # Had the ack been lost, its message would return a second earlier.
        receive(consumer, SHORTEST_INVISIBLE_S + 1)

        self.assertEqual(delivery_of(take(consumer)), (sent.message_id, self.topic, b"dropped", 2))

    def test_invisible_time_can_be_shortened(self):
        producer, consumer = self.producer(), self.simple_consumer()
        sent = producer.send(self.message(b"again"))

        consumer.change_invisible_duration(receive(consumer, 3600), 1)

        self.assertEqual(delivery_of(take(consumer)), (sent.message_id, self.topic, b"again", 2))
