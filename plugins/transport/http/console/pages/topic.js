// One topic: its traffic, groups, queues, lite topics and settings.

import { sendMessage } from '../dialogs/send.js';
import { deleteTopic, editTopic, purgeTopic, topicSummary } from '../dialogs/topic.js';
import { count } from '../lib/formats.js';
import { rightsOn, seesAll } from '../lib/session.js';
import { historyCharts } from '../ui/charts.js';
import { brokerColumn, groupColumn, lagColumns, messageTypeColumn, retentionColumn } from '../ui/columns.js';
import { cursorPage, filterBox, getPage, orderSwitcher, tableList, toolbar } from '../ui/lists.js';
import { minor, numberColumn, table, textColumn, timeColumn } from '../ui/table.js';
import { button, card, clipped, figures, ifAllowed, link, linkButton, shown, tabs } from '../ui/widgets.js';
import { translated, words } from '../words/index.js';

/** @param {string} topic */
function groups(topic) {
  /** @type {Column<Lag & {group: string}>[]} */
  const columns = [groupColumn(), ...lagColumns()];
  return tableList({
    label: words.groups,
    path: '/api/topics/groups',
    query: { topic },
    sort: '-lag',
    columns,
    key: ({ group }) => group,
    whenEmpty: seesAll() ? words.noReaders : words.noVisibleReaders,
  });
}

/** @type {(topic: string, mayRead: boolean) => View} */
function queues(topic, mayRead) {
  const browse = (/** @type {TopicQueue} */ { broker, queue, start }) =>
    link(words.browse, 'messages', { topic, broker, queue, offset: start });
  /** @type {Table<TopicQueue>['columns']} */
  const columns = [
    brokerColumn(),
    numberColumn(words.queue, 'queue'),
    minor(numberColumn(words.firstOffset, 'start')),
    minor(numberColumn(words.endOffset, 'end')),
    { title: words.messages, kind: 'number', cell: ({ start, end }) => count(end - start) },
    minor(timeColumn(words.lastStored, 'last_stored_at')),
    mayRead && { title: words.actions, kind: 'controls', cell: browse },
  ];
  return tableList({
    label: words.queues,
    path: '/api/topics/queues',
    query: { topic },
    columns,
    key: ({ broker, queue }) => `${broker} ${queue}`,
    whenEmpty: words.noQueues,
  });
}

/** @type {(topic: string, query: Query) => View} */
function liteTopics(topic, { filter, order = 'ascending' }) {
  /** @type {Resource<LiteTopic[]>} */
  const page = getPage('/api/lite-topics', { topic, filter, order });
  /** @type {Column<LiteTopic>[]} */
  const columns = [
    textColumn(words.liteTopic, 'lite_topic', (row) => clipped(row.lite_topic)),
    minor(brokerColumn()),
    numberColumn(words.messages, 'messages'),
    timeColumn(words.lastStored, 'last_stored_at'),
  ];
  return [
    toolbar(filterBox(words.nameStartsWith), orderSwitcher(words.nameOrders, order)),
    shown(page, (_, answer) => cursorPage(answer, {
      label: words.liteTopics,
      columns,
      key: (row) => `${row.broker} ${row.lite_topic}`,
      whenEmpty: words.noLiteTopics,
    })),
  ];
}

/** @param {Topic} about */
function settings(about) {
  /** @type {Column<Topic['settings'][number]>[]} */
  const columns = [
    brokerColumn(),
    messageTypeColumn(),
    textColumn(words.access, 'access', ({ access }) => translated(words.accesses, access)),
    numberColumn(words.readQueues, 'read_queues'),
    numberColumn(words.writeQueues, 'write_queues'),
    retentionColumn(),
  ];
  return table(about.settings, { label: words.settings, columns, key: ({ broker }) => broker });
}

/** @type {(about: Topic, may: Rights['may']) => View} */
function totals({ topic, ...about }, may) {
  const pending = (/** @type {'timers' | 'transactions'} */ kind) =>
    (about[kind] > 0 && may(`GET /api/${kind}`) ? link(count(about[kind]), kind, { topic }) : count(about[kind]));
  return figures([
    [words.messages, count(about.messages)],
    [words.unreadBySlowest, count(about.unread)],
    [words.queues, count(about.queue_count)],
    [words.timers, pending('timers')],
    [words.transactions, pending('transactions')],
  ]);
}

/** @type {(topic: string, query: Query) => Page} */
export function topicPage(topic, query) {
  const rights = rightsOn({ topic });
  const { may } = rights;
  const summary = may('GET /api/topics') ? topicSummary(topic) : undefined;
  const about = summary?.answer?.data;
  const type = about?.settings[0]?.message_type;
  return {
    subject: topic,
    actions: about && [
      may('GET /api/messages') && linkButton(words.browseMessages, 'messages', { topic }),
      may('POST /api/send') && button(words.sendMessage, () => sendMessage(topic, type)),
      may('POST /api/topics/update') && button(words.edit, () => editTopic(about)),
      may('POST /api/purge') && button(words.purge, () => purgeTopic(topic), 'danger'),
      may('POST /api/topics/delete') && button(words.delete, () => deleteTopic(topic), 'danger'),
    ],
    body: ifAllowed(rights, 'GET /api/topics', () => summary && [
      shown(summary, (data) => totals(data, may)),
      about && may('GET /api/history') && historyCharts({ topic }),
      about && tabs({
        lite: type === 'lite' && may('GET /api/lite-topics') && [words.liteTopics, () => card('', liteTopics(topic, query))],
        groups: [words.groups, () => card('', groups(topic))],
        queues: [words.queues, () => card('', queues(topic, may('GET /api/messages')))],
        settings: [words.settings, () => card('', shown(summary, settings))],
      }, { topic }),
    ]),
  };
}
