// The columns that several pages' tables have.

import { h } from '../lib/dom.js';
import { count, duration, size, time } from '../lib/formats.js';
import { translated, words } from '../words/index.js';
import { minor, numberColumn, textColumn, timeColumn } from './table.js';
import { badge, clipped, code, faint, groupLink, link, sentence, topicLink } from './widgets.js';

/** @type {() => Column<{topic: string}>} */
export const topicColumn = () => textColumn(words.topic, 'topic', topicLink);

/** @type {() => Column<{group: string}>} */
export const groupColumn = () => textColumn(words.group, 'group', groupLink);

/** @type {() => Column<{broker: string}>} */
export const brokerColumn = () => textColumn(words.brokerGroup, 'broker');

/** @type {() => Column<Lag>[]} */
export const lagColumns = () => [
  numberColumn(words.lag, 'lag'),
  numberColumn(words.timeBehind, 'lag_seconds', (seconds, { lag }) => (lag === 0 ? faint('–') : duration(seconds))),
];

/** @type {() => Column<{group: string, dead_letters: number}>} */
export const deadLettersColumn = () =>
  numberColumn(words.deadLetters, 'dead_letters', (dead, { group }) =>
    (dead > 0 ? link(count(dead), 'dead-letters', { group }) : '0'));

/** @type {() => Column<{tag: string, keys: string[]}>[]} */
export const labelColumns = () => [
  minor({ title: words.tag, cell: ({ tag }) => clipped(tag) }),
  minor({ title: words.keys, cell: ({ keys }) => clipped(keys.join(' ')) }),
];

/** @type {(id: string, query: Arguments) => View} */
export const messageLink = (id, query) => link(code(clipped(id)), 'messages', { ...query, id });

/** The address of exactly this copy. A pending message has no place in its queue yet. */
export const placeOf = (/** @type {Message} */ { stored_topic: topic, broker, queue, offset }) =>
  (offset === null ? { topic, broker } : { topic, broker, queue, offset });

export const pendingBadge = (/** @type {Message} */ { pending, due_at: dueAt }) =>
  badge(pending === 'timer' ? words.dueAt(time(dueAt)) : words.openTransaction, 'accent');

/** @type {(showsTopic: boolean) => (Column<Message> | false)[]} */
export const messageColumns = (showsTopic) => [
  {
    title: words.id,
    cell: (message) => [
      messageLink(message.id, placeOf(message)),
      h('small.place', {}, message.offset === null ? pendingBadge(message)
        : words.place(message.broker, message.queue, message.offset)),
    ],
  },
  showsTopic && topicColumn(),
  timeColumn(words.stored, 'stored_at'),
  ...labelColumns(),
  {
    title: words.body,
    cell: ({ body, body_bytes: bytes }) => (body === undefined ? faint(words.binary(size(bytes))) : code(clipped(body))),
  },
];

export const messageKey = (/** @type {Message} */ message) => JSON.stringify([message.id, placeOf(message)]);

/** @type {() => Column<Finding>[]} */
export const findingColumns = () => [
  textColumn(words.problem, 'problem', ({ problem }) => badge(translated(words.problems, problem), 'bad')),
  textColumn(words.subject, 'subject'),
  { title: words.evidence, kind: 'prose', cell: ({ evidence }) => sentence(evidence) },
  { title: words.fix, kind: 'prose', cell: ({ fix }) => sentence(fix) },
];

/** @param {Replica} replica */
function replicaBadge({ state, refusal, in_sync: isInSync }) {
  if (refusal) return badge(words.refusingSends, 'warn');
  if (isInSync === false) return badge(words.outOfSync, 'warn');
  return badge(translated(words.replicaStates, state), state === 'up' ? 'good' : 'bad');
}

/** @type {(all: Replica[]) => Column<Replica>[]} */
export function replicaColumns(all) {
  const behind = (/** @type {Replica} */ { broker, role, log_end: end }) => {
    const masterEnd = all.find((one) => one.broker === broker && one.role === 'master')?.log_end;
    return size(role === 'slave' && masterEnd !== undefined && end !== undefined ? Math.max(masterEnd - end, 0) : null);
  };
  return [
    brokerColumn(),
    numberColumn(words.replica, 'replica', String),
    textColumn(words.role, 'role', ({ role }) => role && badge(words.roles[role], role === 'master' ? 'accent' : 'neutral')),
    textColumn(words.state, 'state', replicaBadge),
    minor(textColumn(words.address, 'address', ({ address, version }) => [address ?? '–', h('small', {}, version)])),
    minor(numberColumn(words.log, 'log_bytes', size)),
    minor({ title: words.behindMaster, kind: 'number', cell: behind }),
    minor(numberColumn(words.diskFree, 'disk_free_bytes', size)),
  ];
}

export const replicaKey = (/** @type {Replica} */ { broker, replica, address }) => `${broker} ${replica ?? address}`;

/** @type {(retention: string | null, limit: string | null, from: string) => View} */
export function retentionCell(retention, limit, from) {
  const period = retention === null ? words.asLongAsTheLog : translated(words.retentions, retention);
  const text = limit ? words.withinSize(period, translated(words.retentions, limit)) : period;
  return from === 'log' ? [text, ' ', faint(words.byDefault)] : text;
}

/** @type {() => Column<Retention>} */
export const retentionColumn = () =>
  ({ title: words.retention, cell: (row) => retentionCell(row.retention, row.retention_size, row.retention_from) });

/** @type {() => Column<{message_type: string | null}>} */
export const messageTypeColumn = () =>
  textColumn(words.messageType, 'message_type', ({ message_type: type }) => translated(words.messageTypes, type ?? 'mixed'));
