from fixture import ClientTest, numbered, receive, take


class FifoTest(ClientTest):
    def test_group_waits_for_its_ack(self):
        producer, consumer = self.producer(), self.simple_consumer("fifo-simple")
        for body in b"a1", b"a2", b"a3":
            producer.send(self.message(body, message_group="a"))
        held = receive(consumer)
        self.assertEqual((held.body, held.message_group), (b"a1", "a"))

        producer.send(self.message(b"b1", message_group="b"))
        self.assertEqual(take(consumer).body, b"b1")

        consumer.ack(held)
        self.assertEqual([take(consumer).body, take(consumer).body], [b"a2", b"a3"])

    def test_push_consumer_keeps_order_through_failure(self):
        producer = self.producer()
        # More than one reply holds, so the rest comes only after the consumer's acks.
        sent = numbered(40)
        for body in sent:
            producer.send(self.message(body, message_group="a"))
        answers = iter([True] * 5 + [False])

        received = self.listen(lambda message: next(answers, True), "fifo-push")

        self.assertEqual([each.body for each in received.next(41)], sent[:6] + sent[5:])
