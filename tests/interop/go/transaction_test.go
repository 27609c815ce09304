package interop

import (
	"context"
	"testing"

	rocketmq "github.com/apache/rocketmq-client-go/v2"
	"github.com/apache/rocketmq-client-go/v2/primitive"
)

const (
	commit    = primitive.CommitMessageState
	rollback  = primitive.RollbackMessageState
	undecided = primitive.UnknowState
)

// A transaction says what its producer answers at once, and what when the broker checks back.
type transaction struct {
	body              string
	atOnce, whenAsked primitive.LocalTransactionState
}

type scriptedListener struct {
	byBody map[string]transaction
	asked  inbox
}

func (l *scriptedListener) ExecuteLocalTransaction(m *primitive.Message) primitive.LocalTransactionState {
	return l.byBody[string(m.Body)].atOnce
}

func (l *scriptedListener) CheckLocalTransaction(m *primitive.MessageExt) primitive.LocalTransactionState {
	l.asked.add(m)
	return l.byBody[string(m.Body)].whenAsked
}

// runTransactions sends them in turn to one queue, and returns the deliveries and the check-backs.
func runTransactions(t *testing.T, transactions ...transaction) (received, asked *inbox) {
	t.Helper()
	topic := newTopic(t, 1)
	received = consume(t, subscription{topic: topic, orderly: true})
	listener := &scriptedListener{byBody: map[string]transaction{}}
	for _, each := range transactions {
		listener.byBody[each.body] = each
	}
	p, err := rocketmq.NewTransactionProducer(listener, producerOptions(t)...)
	must(t, err)
	runUntilTestEnds(t, p)

	for _, each := range transactions {
		result, err := p.SendMessageInTransaction(context.Background(), text(topic, each.body))
		must(t, err)
		expectEqual(t, "send status", result.Status, primitive.SendOK)
	}
	return received, &listener.asked
}

func TestCommitDelivers(t *testing.T) {
	t.Parallel()

	received, _ := runTransactions(t, transaction{"paid", commit, rollback})

	expectEqual(t, "bodies", bodies(received.await(t, 1)), []string{"paid"})
}

func TestRollbackIsFinal(t *testing.T) {
	t.Parallel()

	// Had the rollback been lost, its check-back would come first, and commit.
	received, asked := runTransactions(t,
		transaction{"cancelled", rollback, commit}, transaction{"later", undecided, commit})

	expectEqual(t, "first delivery", received.await(t, 1)[0].body, "later")
	for _, check := range asked.await(t, 1) {
		expectEqual(t, "check-back", check.body, "later")
	}
}

func TestCheckBackCommits(t *testing.T) {
	t.Parallel()

	received, asked := runTransactions(t,
		transaction{"slow", undecided, commit}, transaction{"quick", commit, commit})

	deliveries, check := received.await(t, 2), asked.await(t, 1)[0]
	expectEqual(t, "bodies", bodies(deliveries[:2]), []string{"quick", "slow"})
	expectEqual(t, "id in the check-back", check.id, deliveries[1].id)
	expectEqual(t, "topic in the check-back", check.topic, deliveries[1].topic)
}

func TestCheckBackRollsBack(t *testing.T) {
	t.Parallel()

	received, asked := runTransactions(t,
		transaction{"cancelled", undecided, rollback}, transaction{"later", undecided, commit})

	expectEqual(t, "check-backs", sortedBodies(asked.await(t, 2)[:2]), []string{"cancelled", "later"})
	expectEqual(t, "first delivery", received.await(t, 1)[0].body, "later")
}
