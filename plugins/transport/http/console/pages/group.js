// One consumer group: its lag, who owns which queue, its members and its settings.

import { deleteGroup, editGroup, groupSummary } from '../dialogs/group.js';
import { resetGroup } from '../dialogs/reset.js';
import { h } from '../lib/dom.js';
import { count, duration } from '../lib/formats.js';
import { rightsOn } from '../lib/session.js';
import { historyCharts } from '../ui/charts.js';
import { brokerColumn, lagColumns, retentionCell, topicColumn } from '../ui/columns.js';
import { tableList } from '../ui/lists.js';
import { minor, numberColumn, textColumn, timeColumn } from '../ui/table.js';
import {
  badge, button, card, clipped, code, facts, faint, figures, ifAllowed, link, shown, sideBySide, tabs,
} from '../ui/widgets.js';
import { translated, words } from '../words/index.js';

/** @param {GroupQueue} queue */
function owners(queue) {
  const owner = (/** @type {string} */ id) =>
    h('div.owner', {}, clipped(id), queue.silent_owners.includes(id) && badge(words.notAnswering, 'bad'));
  return queue.owners.length > 0 ? queue.owners.map(owner) : faint('–');
}

/** @param {string} group */
function queues(group) {
  /** @type {Column<GroupQueue>[]} */
  const columns = [
    topicColumn(),
    minor(brokerColumn()),
    numberColumn(words.queue, 'queue'),
    minor(numberColumn(words.offset, 'offset')),
    minor(numberColumn(words.endOffset, 'end')),
    ...lagColumns(),
    { title: words.owner, cell: owners },
  ];
  return tableList({
    label: words.queues,
    path: '/api/groups/queues',
    query: { group },
    sort: '-lag',
    columns,
    key: ({ topic, broker, queue }) => `${topic} ${broker} ${queue}`,
    whenEmpty: words.hasReadNothing,
  });
}

/** @param {GroupMember} member */
function memberState({ answers }) {
  if (answers === null) return badge(words.connected);
  return answers ? badge(words.answering, 'good') : badge(words.notAnswering, 'bad');
}

/** @param {string} group */
function members(group) {
  /** @type {Column<GroupMember>[]} */
  const columns = [
    textColumn(words.clientId, 'client_id', (member) => clipped(member.client_id)),
    { title: words.state, sort: 'answers', cell: memberState },
    textColumn(words.address, 'address'),
    minor(textColumn(words.clientLanguage, 'language')),
  ];
  return tableList({
    label: words.members,
    path: '/api/groups/members',
    query: { group },
    columns,
    key: (member) => member.client_id,
    whenEmpty: words.noMembers,
  });
}

/** @param {string} group */
function subscriptions(group) {
  /** @type {Column<Group['subscriptions'][number]>[]} */
  const columns = [
    topicColumn(),
    textColumn(words.filterBy, 'filter_type'),
    { title: words.expression, kind: 'prose', cell: ({ filter }) => code(filter) },
  ];
  return tableList({
    label: words.subscriptions,
    path: '/api/groups/subscriptions',
    query: { group },
    columns,
    key: ({ topic }) => topic,
    whenEmpty: words.noMembers,
  });
}

/** @param {string} group */
function retention(group) {
  /** @type {Column<Group['retention'][number]>[]} */
  const columns = [
    topicColumn(),
    brokerColumn(),
    numberColumn(words.expiredUnread, 'expired_unread'),
    timeColumn(words.lastExpired, 'last_expired_at'),
    numberColumn(words.heldPastRetention, 'held'),
    timeColumn(words.heldUntil, 'held_until'),
  ];
  return tableList({
    label: words.retention,
    path: '/api/groups/retention',
    query: { group },
    columns,
    key: ({ topic, broker }) => `${topic} ${broker}`,
    whenEmpty: words.nothingExpired,
  });
}

const yesOrNo = (/** @type {boolean} */ value) => (value ? words.yes : words.no);

/** @param {GroupSettings} on */
const settings = (on) => card(on.broker, facts([
  [words.mayConsume, yesOrNo(on.enabled)],
  [words.mayBroadcast, yesOrNo(on.broadcast)],
  [words.inOrder, yesOrNo(on.fifo)],
  [words.maxRetries, count(on.max_retries)],
  [words.startsAt, translated(words.starts, on.start)],
  [words.allocator, on.allocator],
  [words.filter, on.filter && code(on.filter)],
  [words.deadLetterRetention,
    retentionCell(on.dead_letter_retention, on.dead_letter_retention_size, on.dead_letter_retention_from)],
  [words.liteParent, on.lite_parent],
  [words.liteModel, on.lite_model && translated(words.liteModels, on.lite_model)],
]));

/** @type {(about: Group, mayRead: boolean) => View} */
const totals = ({ group, dead_letters: dead, ...about }, mayRead) => figures([
  [words.lag, count(about.lag)],
  [words.timeBehind, duration(about.lag_seconds)],
  [words.members, count(about.member_count)],
  [words.waitingRetries, count(about.waiting_retries)],
  [words.deadLetters, dead > 0 && mayRead ? link(count(dead), 'dead-letters', { group }) : count(dead)],
]);

/** @type {(group: string) => Page} */
export function groupPage(group) {
  const rights = rightsOn({ group });
  const { may } = rights;
  const summary = may('GET /api/groups') ? groupSummary(group) : undefined;
  const about = summary?.answer?.data;
  return {
    subject: group,
    actions: about && [
      may('POST /api/reset') && button(words.resetOffsets, () => resetGroup(group)),
      may('POST /api/groups/set') && button(words.edit, () => editGroup(about)),
      may('POST /api/groups/delete') && button(words.delete, () => deleteGroup(group), 'danger'),
    ],
    body: ifAllowed(rights, 'GET /api/groups', () => summary && [
      shown(summary, (data) => totals(data, may('GET /api/dead-letters'))),
      about && may('GET /api/history') && historyCharts({ group }),
      about && tabs({
        queues: [words.queues, () => card('', queues(group))],
        members: [words.members, () => card('', members(group))],
        subscriptions: [words.subscriptions, () => card('', subscriptions(group))],
        retention: [words.retention, () => card('', retention(group))],
        settings: [words.settings, () => shown(summary, (data) => sideBySide(data.settings.map(settings)))],
      }, { group }),
    ]),
  };
}
