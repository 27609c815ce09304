// The transactions that their producers have not decided.

import { pendingPage } from '../ui/pending.js';
import { minor, numberColumn, textColumn, timeColumn } from '../ui/table.js';
import { clipped } from '../ui/widgets.js';
import { words } from '../words/index.js';

/** @type {(query: Query) => Page} */
export const transactionsPage = (query) => pendingPage('transactions', query, {
  columns: [
    timeColumn(words.stored, 'stored_at'),
    minor(textColumn(words.producerGroup, 'producer_group', (row) => clipped(row.producer_group ?? ''))),
    minor(numberColumn(words.checks, 'checks')),
  ],
  orders: { ascending: words.timeOrders.oldest, descending: words.timeOrders.newest },
  whenEmpty: words.noTransactions,
  endings: [
    { ...words.commit, path: '/api/transactions/commit', isDestructive: false },
    { ...words.rollBack, path: '/api/transactions/rollback', isDestructive: true },
  ],
});
