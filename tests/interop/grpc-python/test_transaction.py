from rocketmq import TransactionChecker, TransactionResolution

from fixture import ClientTest, Inbox, delivery_of, take


class Checker(TransactionChecker):
    """Answers by body, and decides nothing about a body that it was not told of."""

    def __init__(self, **resolutions):
        self.asked = Inbox()
        self._resolutions = resolutions

    def check(self, message):
        self.asked.add(message)
        return self._resolutions.get(
            message.body.decode(), TransactionResolution.TRANSACTION_RESOLUTION_UNSPECIFIED)


class TransactionTest(ClientTest):
    def begin(self, producer, body):
        transaction = producer.begin_transaction()
        producer.send(self.message(body), transaction)
        return transaction

    def test_commit_delivers(self):
        producer, consumer = self.producer(Checker()), self.simple_consumer()
        paid = self.begin(producer, b"paid")
        producer.send(self.message(b"plain"))
        self.assertEqual(take(consumer).body, b"plain")

        paid.commit()

        self.assertEqual(delivery_of(take(consumer)), (paid.message_id, self.topic, b"paid", 1))

    def test_rollback_is_final(self):
        commit = TransactionResolution.COMMIT
        checker = Checker(cancelled=commit, later=commit)
        producer, consumer = self.producer(checker), self.simple_consumer()

        self.begin(producer, b"cancelled").rollback()

        # Had the rollback been lost, its check would come first, and commit.
        self.begin(producer, b"later")
        self.assertEqual(take(consumer).body, b"later")
        self.assertEqual(checker.asked.next(1)[0].body, b"later")

    def test_orphans_follow_the_checker(self):
        checker = Checker(
            abandoned=TransactionResolution.ROLLBACK, recovered=TransactionResolution.COMMIT)
        producer, consumer = self.producer(checker), self.simple_consumer()

        abandoned = self.begin(producer, b"abandoned")
        [check] = checker.asked.next(1)
        recovered = self.begin(producer, b"recovered")

        self.assertEqual(
            (check.id, check.topic, check.body), (abandoned.message_id, self.topic, b"abandoned"))
        self.assertEqual(
            delivery_of(take(consumer)), (recovered.message_id, self.topic, b"recovered", 1))
