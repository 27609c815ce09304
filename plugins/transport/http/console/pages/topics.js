// The list of topics.

import { sendMessage } from '../dialogs/send.js';
import { createTopic } from '../dialogs/topic.js';
import { changed } from '../lib/address.js';
import { rightsOn } from '../lib/session.js';
import { messageTypeColumn, retentionColumn, topicColumn } from '../ui/columns.js';
import { tableList } from '../ui/lists.js';
import { minor, numberColumn } from '../ui/table.js';
import { button, card, switcher } from '../ui/widgets.js';
import { words } from '../words/index.js';

/** @type {(query: Query) => Page} */
export function topicsPage(query) {
  const { may } = rightsOn();
  const system = query.system === 'true';
  /** @type {Column<TopicRow>[]} */
  const columns = [
    topicColumn(),
    minor(messageTypeColumn()),
    minor(numberColumn(words.queues, 'queue_count')),
    numberColumn(words.messages, 'messages'),
    numberColumn(words.groups, 'group_count'),
    minor(retentionColumn()),
    minor({ title: words.brokerGroups, cell: ({ brokers }) => brokers.join(', ') }),
  ];
  return {
    actions: [
      may('POST /api/send') && button(words.sendMessage, () => sendMessage()),
      may('POST /api/topics/create') && button(words.createTopic, createTopic, 'primary'),
    ],
    body: card('', tableList({
      label: words.topics,
      path: '/api/topics',
      query: { system },
      sort: 'topic',
      columns,
      key: ({ topic }) => topic,
      whenEmpty: words.noTopics,
      tools: switcher(words.topics, { false: words.ordinaryTopics, true: words.withSystemTopics }, String(system),
        (choice) => changed({ system: choice === 'true', page: null })),
    })),
  };
}
