// One message: its body, its properties, its copies, and what each group has done with it.

import { changed } from '../lib/address.js';
import { urlOf } from '../lib/api.js';
import { bytesOf, formatJson, hexDump, isJson } from '../lib/body.js';
import { h } from '../lib/dom.js';
import { count, size, time } from '../lib/formats.js';
import { get } from '../lib/resources.js';
import { rightsOn, seesAll } from '../lib/session.js';
import { brokerColumn, groupColumn, messageKey, pendingBadge, placeOf } from '../ui/columns.js';
import { cursorPage, getPage, tableList } from '../ui/lists.js';
import { minor, numberColumn, textColumn, timeColumn } from '../ui/table.js';
import {
  badge, card, code, empty, facts, ifAllowed, link, note, sentence, shown, sideBySide, switcher, tabs, topicLink,
} from '../ui/widgets.js';
import { translated, words } from '../words/index.js';

/** @type {Record<string, Tone>} */
const stateTones = { consumed: 'good', 'in flight': 'accent', scheduled: 'accent', 'being retried': 'warn', dead: 'bad' };

/** @param {string} json Formatted, so that each key starts a line. */
const withKeysMarked = (json) =>
  json.split(/^( *"(?:[^"\\\n]|\\.)*")(?=: )/m).map((part, index) => (index % 2 === 1 ? h('span.key', {}, part) : part));

/** @type {(message: Message, wanted?: string) => View} */
function body(message, wanted) {
  const bytes = bytesOf(message);
  const text = message.body ?? new TextDecoder().decode(bytes);
  const isCut = bytes.length < message.body_bytes;
  const hasJson = isCut ? /^\s*[{[]/.test(text) : isJson(text);
  const formats = { text: words.text, ...(hasJson && { json: 'JSON' }), hex: words.hex };
  const usual = message.body === undefined ? 'hex' : hasJson ? 'json' : 'text';
  const format = wanted && Object.hasOwn(formats, wanted) ? wanted : usual;
  const content = format === 'hex' ? hexDump(bytes) : format === 'json' ? withKeysMarked(formatJson(text)) : text;
  const href = urlOf('/api/messages/body', { id: message.id, ...placeOf(message) });
  return card(words.body, [
    isCut && note(words.bodyIsCut(size(bytes.length), size(message.body_bytes))),
    bytes.length === 0 ? empty(words.emptyBody) : h(`pre.${format}`, { tabindex: 0, 'aria-label': words.body }, content),
  ], h('div.actions', {},
    switcher(words.body, formats, format, (view) => changed({ view })),
    h('a.button', { href, download: true }, words.download)));
}

/** @param {Message} message */
const details = (message) => card(words.details, facts([
  [words.topic, topicLink(message)],
  [words.storedIn, [
    message.stored_topic !== message.topic && `${message.stored_topic} · `,
    message.offset === null ? pendingBadge(message) : words.place(message.broker, message.queue, message.offset),
  ]],
  [words.stored, time(message.stored_at)],
  [words.tag, message.tag],
  [words.keys, message.keys.length > 0 &&
    message.keys.map((key) => [link(key, 'messages', { topic: message.topic, key }), ' '])],
  [words.messageGroup, message.message_group],
  [words.retries, count(message.retries)],
  [words.size, size(message.body_bytes)],
]));

/** @param {Message} message */
function properties(message) {
  const pairs = Object.entries(message.properties);
  return card(words.properties,
    pairs.length > 0 ? facts(pairs.map(([name, value]) => [name, code(value)])) : empty(words.none));
}

/** @param {Message} message */
function story({ id, topic }) {
  /** @type {Resource<Message[]>} */
  const sends = get('/api/messages', { id, topic, count: 2, body_bytes: 0 }, { everyMs: 10_000 });
  const wasSentAgain = sends.answer?.data.length === 2;
  /** @type {Table<Explanation>['columns']} */
  const columns = [
    groupColumn(),
    wasSentAgain && brokerColumn(),
    textColumn(words.state, 'state', ({ state }) => badge(translated(words.messageStates, state), stateTones[state])),
    minor(timeColumn(words.until, 'until')),
    { title: words.why, kind: 'prose', cell: ({ detail }) => sentence(detail) },
  ];
  return tableList({
    label: words.story,
    path: '/api/explain',
    query: { id, topic },
    tools: wasSentAgain && note(words.wasSentAgain),
    columns,
    key: ({ broker, group }) => `${broker} ${group}`,
    whenEmpty: seesAll() ? words.noReaders : words.noVisibleReaders,
  });
}

/**
 * Retries and dead letters are copies in other topics, which only some users may search.
 * @param {Message} message
 */
function copies({ id, stored_topic: topic }) {
  const searchesAll = rightsOn().may('GET /api/messages');
  /** @type {Resource<Message[]>} */
  const page = getPage('/api/messages', { id, topic: !searchesAll && topic, body_bytes: 0 }, Infinity);
  const place = (/** @type {Message} */ copy) => link(
    copy.offset === null ? pendingBadge(copy) : words.place(copy.broker, copy.queue, copy.offset),
    'messages', { ...placeOf(copy), id, tab: 'copies' });
  return shown(page, (_, answer) => cursorPage(answer, {
    label: words.copies,
    columns: [
      textColumn(words.topic, 'stored_topic'),
      { title: words.storedIn, cell: place },
      timeColumn(words.stored, 'stored_at'),
      numberColumn(words.retries, 'retries'),
    ],
    key: messageKey,
    whenEmpty: words.none,
  }));
}

/** @type {(id: string, query: Query) => Page} */
export function messagePage(id, { topic, broker, queue, offset, view }) {
  const which = { topic, broker, queue, offset, id };
  const content = () => {
    /** @type {Resource<Message[]>} */
    const found = get('/api/messages', { ...which, count: 1 }, { everyMs: 10_000, slot: `message ${id}` });
    const message = found.answer?.data[0];
    return [
      shown(found, () => (message
        ? h('div.stack', {}, sideBySide(details(message), properties(message)), body(message, view))
        : empty(words.noMessages))),
      message && tabs({
        story: [words.story, () =>
          card('', ifAllowed(rightsOn({ topic: message.topic }), 'GET /api/explain', () => story(message)))],
        copies: [words.copies, () => card('', copies(message))],
      }, { ...which, view }),
    ];
  };
  return { subject: id, body: ifAllowed(rightsOn({ topic }), 'GET /api/messages', content) };
}
