package interop

import (
	"testing"

	rmq "github.com/apache/rocketmq-clients/golang/v5"
)

// newCheckedProducer's checker rolls back the body "abandoned" and commits any other.
func newCheckedProducer(t *testing.T) (producer rmq.Producer, asked inbox) {
	t.Helper()
	asked = newInbox()
	checker := &rmq.TransactionChecker{Check: func(message *rmq.MessageView) rmq.TransactionResolution {
		asked <- deliveryOf(message)
		if string(message.GetBody()) == "abandoned" {
			return rmq.ROLLBACK
		}
		return rmq.COMMIT
	}}
	return newProducer(t, rmq.WithTransactionChecker(checker)), asked
}

func begin(t *testing.T, producer rmq.Producer, body string) (transaction rmq.Transaction, id string) {
	t.Helper()
	transaction = producer.BeginTransaction()
	receipts, err := producer.SendWithTransaction(t.Context(), text(t, body), transaction)
	must(t, err)
	return transaction, receipts[0].MessageID
}

func TestCommitDelivers(t *testing.T) {
	t.Parallel()
	// This checker decides nothing, so only the commit can deliver.
	undecided := &rmq.TransactionChecker{Check: func(*rmq.MessageView) rmq.TransactionResolution { return rmq.UNKNOWN }}
	producer := newProducer(t, rmq.WithTransactionChecker(undecided))
	consumer := newSimpleConsumer(t, t.Name(), "*")
	transaction, id := begin(t, producer, "paid")
	send(t, producer, text(t, "plain"))
	expectEqual(t, "before the commit", string(take(t, consumer).GetBody()), "plain")

	must(t, transaction.Commit())

	expectEqual(t, "after it", deliveryOf(take(t, consumer)), delivery{id, topicOf(t), "paid", 1})
}

func TestRollbackIsFinal(t *testing.T) {
	t.Parallel()
	producer, asked := newCheckedProducer(t)
	consumer := newSimpleConsumer(t, t.Name(), "*")
	transaction, _ := begin(t, producer, "cancelled")

	must(t, transaction.RollBack())

	// Had the rollback been lost, its check would come first, and commit.
	begin(t, producer, "later")
	expectEqual(t, "first delivery", string(take(t, consumer).GetBody()), "later")
	expectEqual(t, "first check", asked.next(t, 1)[0].body, "later")
}

func TestOrphansFollowTheChecker(t *testing.T) {
	t.Parallel()
	producer, asked := newCheckedProducer(t)
	consumer := newSimpleConsumer(t, t.Name(), "*")

	_, abandoned := begin(t, producer, "abandoned")
	check := asked.next(t, 1)[0]
	_, recovered := begin(t, producer, "recovered")

	expectEqual(t, "check", []string{check.id, check.topic, check.body}, []string{abandoned, topicOf(t), "abandoned"})
	expectEqual(t, "first delivery", deliveryOf(take(t, consumer)), delivery{recovered, topicOf(t), "recovered", 1})
}
