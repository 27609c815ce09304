from fixture import ClientTest, take


class PriorityTest(ClientTest):
    def test_highest_priority_comes_first(self):
        producer = self.producer()
        for level in 1, 3, 2:
            producer.send(self.message(b"job", priority=level))

        consumer = self.simple_consumer()

        self.assertEqual([take(consumer).priority for _ in range(3)], [3, 2, 1])
