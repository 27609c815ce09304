from fixture import ClientTest, numbered


class PushConsumerTest(ClientTest):
    def test_every_message_is_pushed(self):
        producer, received = self.producer(), self.listen(lambda message: True)
        sent = numbered(50)

        for body in sent:
            producer.send(self.message(body))

        self.assertCountEqual([each.body for each in received.next(len(sent))], sent)

    def test_failed_message_is_pushed_again(self):
        producer = self.producer()
        received = self.listen(lambda message: message.delivery_attempt == 3)

        sent = producer.send(self.message(b"flaky"))

        attempts = [(sent.message_id, self.topic, b"flaky", attempt) for attempt in (1, 2, 3)]
        self.assertEqual(received.next(3), attempts)
