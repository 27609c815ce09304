// What the pages of timers and of open transactions share.

import { address } from '../lib/address.js';
import { post } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { count } from '../lib/formats.js';
import { get } from '../lib/resources.js';
import { rightsOn } from '../lib/session.js';
import { words } from '../words/index.js';
import { labelColumns, messageLink, topicColumn } from './columns.js';
import { openDialog } from './dialog.js';
import { field, searchForm } from './forms.js';
import { cursorPage, getPage, orderSwitcher, toolbar } from './lists.js';
import { topicField } from './search_fields.js';
import { button, card, code, empty, facts, ifAllowed, note, shown } from './widgets.js';

/**
 * A way to end a pending message.
 * @typedef {{path: string, action: string, question: string, warning: string, done: string, isDestructive: boolean}} Ending
 */

/**
 * A producer that sent twice leaves two messages with one id, and they end together.
 * @type {(kind: 'timers' | 'transactions', ending: Ending, message: Pending) => void}
 */
const end = (kind, { path, action, question, warning, done, isDestructive }, { topic, id }) => openDialog(() => {
  /** @type {Resource<PendingPage>} */
  const alike = get(`/api/${kind}`, { topic, filter: id, count: 1000 });
  const amount = (/** @type {PendingPage} */ page) =>
    `${count(page[kind]?.filter((one) => one.id === id).length)}${page.next ? '+' : ''}`;
  return {
    title: question,
    body: [
      note(warning),
      shown(alike, (page) => facts([[words.topic, topic], [words.id, code(id)], [words.messages, amount(page)]])),
    ],
    action,
    isDestructive,
    isIncomplete: !alike.answer,
    submit: () => post(path, { topic, id }).then(() => done),
  };
});

/**
 * @param {'timers' | 'transactions'} kind
 * @param {Query} query
 * @param {{columns: Column<Pending>[], endings: Ending[], orders: Record<string, string>, whenEmpty: string}} own
 * @returns {Page}
 */
export function pendingPage(kind, { topic, filter, order = 'ascending' }, own) {
  const operation = `GET /api/${kind}`;
  const needsTopic = !rightsOn().may(operation);
  const rights = rightsOn({ topic });
  const endings = own.endings.filter(({ path }) => rights.may(`POST ${path}`));
  const controls = (/** @type {Pending} */ message) => h('div.actions', {}, endings.map((ending) =>
    button(ending.action, () => end(kind, ending, message), ending.isDestructive ? 'danger' : 'plain')));
  /** @type {Table<Pending>['columns']} */
  const columns = [
    { title: words.id, cell: (message) => messageLink(message.id, { topic: message.topic }) },
    !topic && topicColumn(),
    ...own.columns,
    ...labelColumns(),
    endings.length > 0 && { title: words.actions, kind: 'controls', cell: controls },
  ];
  const list = () => {
    /** @type {Resource<PendingPage>} */
    const page = getPage(`/api/${kind}`, { topic, filter, order });
    return [
      toolbar(orderSwitcher(own.orders, order)),
      shown(page, (data) => cursorPage(
        { data: data[kind] ?? [], total: data.total, next: data.next ?? undefined, skipped: 0 },
        { label: words[kind], columns, key: ({ broker, id }) => `${broker} ${id}`, whenEmpty: own.whenEmpty })),
    ];
  };
  const fields = [topicField(topic, needsTopic), field(words.idKeyOrTag, 'filter', { value: filter })];
  return {
    body: [
      card('', searchForm(words.search, fields, (text) => address(kind, { topic: text('topic'), filter: text('filter') }))),
      card('', needsTopic && !topic ? empty(words.chooseTopic) : ifAllowed(rights, operation, list)),
    ],
  };
}
