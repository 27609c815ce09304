// Finding messages. Each way has its own tab and its own form, so each search stands alone.

import { address, untilNavigation } from '../lib/address.js';
import { queryText, read } from '../lib/api.js';
import { redraw } from '../lib/dom.js';
import { count, parseWallClock } from '../lib/formats.js';
import { resource } from '../lib/resources.js';
import { rightsOn } from '../lib/session.js';
import { messageColumns, messageKey } from '../ui/columns.js';
import { field, searchForm, select, timeField } from '../ui/forms.js';
import { cursorPage, getPage, orderSwitcher, pageSize, toolbar } from '../ui/lists.js';
import { filterFields, topicField, typedFilter } from '../ui/search_fields.js';
import { table } from '../ui/table.js';
import { card, empty, ifAllowed, note, shown, tabs } from '../ui/widgets.js';
import { words } from '../words/index.js';

const previewBytes = 200;
const mostFollowed = 200;

/** @type {() => {start?: string}} */
const browseForm = untilNavigation(() => ({}));

const needsTopic = () => !rightsOn().may('GET /api/messages');

/** @type {(topic: string | undefined, view: () => View) => View} */
const results = (topic, view) => card('', ifAllowed(rightsOn({ topic }), 'GET /api/messages', view));

/** @type {(query: Arguments & {order: string}) => View} */
function messageList(query) {
  /** @type {Resource<Message[]>} */
  const page = getPage('/api/messages', { ...query, body_bytes: previewBytes }, Infinity);
  const columns = messageColumns(!query.topic);
  const list = { label: words.messages, columns, key: messageKey, whenEmpty: words.noMessages };
  return [toolbar(orderSwitcher(words.timeOrders, query.order)), shown(page, (_, answer) => cursorPage(answer, list))];
}

/** @param {Query} query */
function browse(query) {
  const { topic, broker, queue, offset, filter, filter_type: type } = query;
  const from = Number(query.from) || undefined;
  const form = browseForm();
  const start = form.start ?? (queue ? 'offset' : from ? 'time' : 'end');
  const onchange = (/** @type {{target: HTMLSelectElement}} */ { target }) => {
    form.start = target.value;
    redraw();
  };
  const whole = { type: 'number', min: 0, required: true };
  const fields = [
    topicField(topic, true),
    select(words.startFrom, 'start', words.browseStarts, start, { onchange }),
    start === 'time' && timeField(words.time, 'time', from, { required: true }),
    start === 'offset' && [
      field(words.brokerGroup, 'broker', { value: broker, placeholder: words.theOnlyOne }),
      field(words.queue, 'queue', { ...whole, value: queue ?? 0 }),
      field(words.offset, 'offset', { ...whole, value: offset ?? 0 }),
    ],
    filterFields(query),
  ];
  const addressOf = (/** @type {Typed['text']} */ text) => address('messages', {
    ...Object.fromEntries(['topic', 'broker', 'queue', 'offset'].map((name) => [name, text(name)])),
    from: text('time') && parseWallClock(text('time')),
    ...typedFilter(text),
  });
  const order = query.order ?? (from || queue ? 'oldest' : 'newest');
  const asked = { topic, from: from ?? 'first', broker, queue, offset, filter, filter_type: type, order };
  return [
    card('', searchForm(words.search, fields, addressOf)),
    topic ? results(topic, () => messageList(asked)) : card('', empty(words.chooseTopic)),
  ];
}

/** @param {Query} query */
const byKey = ({ topic, key, order = 'newest' }) => [
  card('', searchForm(words.search,
    [field(words.key, 'key', { value: key, required: true }), topicField(topic, needsTopic())],
    (text) => address('messages', { key: text('key'), topic: text('topic') }))),
  key && results(topic, () => messageList({ topic, key, order })),
];

/** @param {Query} query */
const byId = ({ topic }) =>
  card('', searchForm(words.search, [field(words.id, 'id', { required: true }), topicField(topic, needsTopic())],
    (text) => address('messages', { id: text('id'), topic: text('topic') })));

/**
 * Each answer goes on from the cursor of the one before, and is put in front of it.
 * @type {(query: Arguments) => Resource<Message[]>}
 */
const arrivals = (query) => resource(`follow${queryText(query)}`, async (signal, previous) => {
  const paging = { follow: true, order: 'newest', count: pageSize, body_bytes: previewBytes, after: previous?.next };
  /** @type {Answer<Message[]>} */
  const arrived = await read('/api/messages', { ...query, ...paging }, signal);
  return {
    data: [...arrived.data, ...previous?.data ?? []].slice(0, mostFollowed),
    skipped: arrived.skipped + (previous?.skipped ?? 0),
    next: arrived.next,
    absent: arrived.absent,
  };
}, { everyMs: 1000 });

/** @param {Query} query */
function follow(query) {
  const { topic, filter, filter_type: type } = query;
  const list = () => shown(arrivals({ topic, filter, filter_type: type }), (messages, { skipped }) => [
    skipped > 0 && note(words.skippedArrivals(count(skipped))),
    messages.length === 0 ? empty(words.waitingForMessages)
      : table(messages, { label: words.live, columns: messageColumns(false), key: messageKey }),
  ]);
  return [
    card('', searchForm(words.follow, [topicField(topic, true), filterFields(query)],
      (text) => address('messages', { topic: text('topic'), tab: 'live', ...typedFilter(text) }))),
    topic ? results(topic, list) : card('', empty(words.chooseTopic)),
  ];
}

/** @type {(query: Query) => Page} */
export const messagesPage = (query) => ({
  body: tabs({
    browse: [words.browse, () => browse(query)],
    key: [words.byKey, () => byKey(query)],
    id: [words.byId, () => byId(query)],
    live: [words.live, () => follow(query)],
  }, { topic: query.topic }, query.key ? 'key' : query.tab),
});
