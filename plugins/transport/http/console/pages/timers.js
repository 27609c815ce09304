// The delayed messages and retries that wait for their time.

import { pendingPage } from '../ui/pending.js';
import { timeColumn } from '../ui/table.js';
import { words } from '../words/index.js';

/** @type {(query: Query) => Page} */
export const timersPage = (query) => pendingPage('timers', query, {
  columns: [timeColumn(words.due, 'due_at')],
  orders: words.dueOrders,
  whenEmpty: words.noTimers,
  endings: [{ ...words.cancelTimer, path: '/api/timers/cancel', isDestructive: true }],
});
