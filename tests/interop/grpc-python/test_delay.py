import time

from fixture import ClientTest, take


class DelayTest(ClientTest):
    def test_delayed_message_waits_until_due(self):
        producer, consumer = self.producer(), self.simple_consumer()
        due = int(time.time()) + 4

        receipt = producer.send(self.message(b"later", delivery_timestamp=due))

        got = take(consumer)
        self.assertGreaterEqual(time.time(), due)
        self.assertEqual(got.message_id, receipt.message_id)
        # The client takes seconds, and gives milliseconds back.
        self.assertEqual(got.delivery_timestamp, due * 1000)

    def test_recalled_message_never_arrives(self):
        producer, consumer = self.producer(), self.simple_consumer()
        due = int(time.time()) + 6
        receipt = producer.send(self.message(b"recalled", delivery_timestamp=due))

        recalled_id = producer.recall_message(self.topic, receipt.recall_handle)

        self.assertEqual(recalled_id, receipt.message_id)
        producer.send(self.message(b"kept", delivery_timestamp=due + 1))
        self.assertEqual(take(consumer).body, b"kept")
