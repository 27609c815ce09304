from fixture import ClientTest, numbered, receive, take


class LiteTest(ClientTest):
    def test_lite_push_consumer_gets_its_own_in_order(self):
        producer, sent = self.producer(), numbered(40)
        producer.send(self.message(b"other", lite_topic="other"))
        for body in sent:
            producer.send(self.message(body, lite_topic="mine"))

        received = self.listen_lite("mine")

        self.assertEqual([each.body for each in received.next(40)], sent)

    def test_lite_simple_consumer_waits_for_its_ack(self):
        producer, consumer = self.producer(), self.lite_simple_consumer("a", "b")
        for body in b"a1", b"a2":
            producer.send(self.message(body, lite_topic="a"))
        held = receive(consumer)
        self.assertEqual((held.body, held.lite_topic), (b"a1", "a"))

        producer.send(self.message(b"b1", lite_topic="b"))
        self.assertEqual(take(consumer).body, b"b1")
        consumer.ack(held)
        self.assertEqual(take(consumer).body, b"a2")
