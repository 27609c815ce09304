// Each page takes the query of its address, and gives its title and its parts.

import { chart, chartSpanMs } from './charts.js';
import {
  address, badge, card, choice, element, facts, faint, field, figure, form, link, localTime, row, size, table,
} from './widgets.js';

async function call(path, options) {
  // An address that was opened with a password in it cannot be the base of a fetch.
  const response = await fetch(new URL(`api/${path}`, location.origin + location.pathname), options);
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

const get = (path, query = {}) => call(`${path}?${new URLSearchParams(query)}`);
const post = (path, body) =>
  call(path, { method: 'POST', headers: { 'Content-Type': 'application/json' }, body: JSON.stringify(body) });

const sum = (rows, name) => rows.reduce((total, one) => total + (one[name] ?? 0), 0);
const topicLink = ({ topic }) => link(topic, 'topics', { topic });
const groupLink = ({ group }) => link(group, 'groups', { group });
const groupColumns = { Group: groupLink, Members: 'member_count', Lag: 'lag' };

const samples = [];
let lastTotals;

function record(replicas, lag) {
  const totals = { time: Date.now(), sent: sum(replicas, 'sent'), delivered: sum(replicas, 'delivered') };
  if (lastTotals) {
    // A broker that restarts counts from zero again.
    const rate = (name) => (1000 * Math.max(totals[name] - lastTotals[name], 0)) / (totals.time - lastTotals.time);
    samples.push({ time: totals.time, sent: rate('sent'), delivered: rate('delivered'), lag });
    while (samples[0].time < totals.time - chartSpanMs) samples.shift();
  }
  lastTotals = totals;
}

function replicaState({ state, refusal, in_sync: isInSync }) {
  if (refusal) return badge('refusing sends', 'warn');
  if (isInSync === false) return badge('out of sync', 'warn');
  return badge(state, state === 'up' ? 'good' : 'bad');
}

function clusterProblems(replicas) {
  const problems = [...new Set(replicas.flatMap((one) => one.problems ?? []))];
  return problems.length ? [card('Problems', table(problems, { Problem: (text) => text }))] : [];
}

function replicaTable(replicas) {
  const masterOf = ({ broker }) => replicas.find((one) => one.broker === broker && one.role === 'master');
  return table(replicas, {
    Broker: 'broker',
    Replica: ({ replica }) => replica ?? '–',
    Role: ({ role }) => (role ? badge(role, role === 'master' ? 'accent' : '') : '–'),
    State: replicaState,
    Address: ({ address }) => address ?? '–',
    Version: 'version',
    Log: (one) => size(one.log_bytes),
    Behind: (one) => (masterOf(one)?.log_end > one.log_end ? size(masterOf(one).log_end - one.log_end) : '–'),
    'Disk free': (one) => size(one.disk_free_bytes),
  });
}

async function overview() {
  const [replicas, groups] = await Promise.all([get('replicas'), get('groups')]);
  record(replicas, sum(groups, 'lag'));
  const now = samples.at(-1) ?? { sent: '…', delivered: '…' };
  return [
    ...clusterProblems(replicas),
    row(figure('Sent per second', now.sent), figure('Delivered per second', now.delivered),
      figure('Lag', sum(groups, 'lag')),
      figure('Scheduled', sum(replicas.filter(({ role }) => role === 'master'), 'timers'))),
    row(chart('Messages per second', samples, { sent: 'accent', delivered: 'good' }),
      chart('Messages behind', samples, { lag: 'warn' })),
    card('Replicas', replicaTable(replicas)),
    card('Groups furthest behind', table(groups.sort((a, b) => b.lag - a.lag).slice(0, 5), groupColumns)),
  ];
}

// A column for each member of the rows.
function plainTable(rows, special = {}) {
  const title = (name) => name[0].toUpperCase() + name.slice(1).replaceAll('_', ' ');
  const pick = (name) => special[name] ?? (name.endsWith('_at') ? (one) => localTime(one[name]) : name);
  return table(rows, Object.fromEntries(Object.keys(rows[0] ?? {}).map((name) => [title(name), pick(name)])));
}

async function topicDetail(topic) {
  const about = await get('topics', { topic });
  return [
    row(figure('Messages', about.messages), figure('Queues', about.queues.length), figure('Groups', about.groups.length)),
    card('Settings', plainTable(about.settings)),
    card('Groups', plainTable(about.groups, { group: groupLink })),
    card('Queues', plainTable(about.queues)),
  ];
}

async function groupDetail(group) {
  const about = await get('groups', { group });
  return [
    row(figure('Lag', about.lag), figure('Members', about.members.length), figure('Waiting retries', about.waiting_retries),
      figure('Dead letters', link(String(about.dead_letters), 'dead-letters', { group }))),
    card('Queues', plainTable(about.queues, { topic: topicLink })),
    row(card('Members', plainTable(about.members)), card('Subscriptions', plainTable(about.subscriptions))),
    card('Settings', plainTable(about.settings)),
  ];
}

function resetForm(group) {
  const fields = [
    field('Topic', 'topic', { placeholder: 'all that it reads' }),
    choice('Move to', 'to', { first: 'the first message', last: 'the end', time: 'a time' }),
    field('Time', 'time', { type: 'datetime-local', step: 1 }),
  ];
  return form('Reset offsets', fields, async ({ topic, to, time }) => {
    if (to === 'time' && !time) throw new Error('Choose a time.');
    if (!confirm(`Move ${group}? It will repeat or skip messages.`)) return '';
    return plainTable(await post('reset', { group, topic, to: to === 'time' ? Date.parse(time) : to }));
  });
}

const messageTable = (messages, more = {}) =>
  table(messages, {
    Id: ({ id, topic }) => Object.assign(link(id, 'messages', { topic, id }), { className: 'id' }),
    Topic: topicLink,
    Stored: (one) => localTime(one.stored_at),
    Tag: 'tag',
    Keys: 'keys',
    Body: (one) => one.body?.slice(0, 60) ?? `${size(one.body_bytes)} of binary`,
    ...more,
  });

const messageCard = (message) =>
  card(`${message.topic}, queue ${message.queue} on ${message.broker}, offset ${message.offset}`,
    element('div', { className: 'stack' },
      facts({
        Stored: localTime(message.stored_at),
        Tag: message.tag,
        Keys: message.keys,
        Retries: message.retries,
        Size: size(message.body_bytes) + (message.body_bytes > 65536 ? ', of which the first 64 KiB are shown' : ''),
      }),
      facts(message.properties),
      element('pre', {}, message.body ?? `Base64: ${message.body_base64}`)));

const fateTones = { consumed: 'good', 'in flight': 'accent', 'being retried': 'warn', dead: 'bad' };

async function explanation(query) {
  return card('What became of it', table(await get('explain', query), {
    Group: groupLink,
    State: ({ state }) => badge(state, fateTones[state] ?? ''),
    Until: ({ until }) => localTime(until),
    Why: 'detail',
  }));
}

function messages({ topic = '', key = '', id = '', time = '' }, loaded) {
  const search = card('', form('Search', [
    field('Topic', 'topic', { value: topic }),
    field('Key', 'key', { value: key }),
    field('Id', 'id', { value: id, size: 34 }),
    field('Or stored since', 'time', { value: time, type: 'datetime-local' }),
  ], async (values) => {
    location.hash = address('messages', values);
  }));
  if (id) {
    return ['Message', search, loaded(() => explanation({ topic, id }), true),
      loaded(async () => (await get('messages', { topic, id })).map(messageCard))];
  }
  if (!topic && !key) return ['Messages', search];
  const query = key ? { topic, key } : { topic, from: time ? Date.parse(time) : '' };
  return ['Messages', search, loaded(async () => card('', messageTable(await get('messages', query))))];
}

function deadLetters({ group }, loaded) {
  if (!group) {
    const columns = { Group: (one) => link(one.group, 'dead-letters', { group: one.group }), 'Dead letters': 'dead_letters' };
    return ['Dead letters', loaded(async () => card('', table(await get('dead-letters'), columns)), true)];
  }
  const fields = [
    field('Only this id', 'id', { placeholder: 'all', size: 34 }),
    choice('Deliver', 'to', { group: 'to this group', topic: 'to every group' }),
  ];
  const redrive = form('Redrive', fields, async ({ id, to }) => {
    if (!confirm(`Deliver the dead letters of ${group} again?`)) return '';
    return `Redrove ${(await post('redrive', { group, id, to_topic: to === 'topic' })).redriven}.`;
  });
  return [`Dead letters of ${group}`, card('', redrive),
    loaded(async () => card('The oldest 100', messageTable(await get('dead-letters', { group }))), true)];
}

async function diagnosis() {
  const findings = await get('doctor');
  if (findings.length === 0) return card('', badge('No problems found', 'good'));
  return findings.map(({ problem, subject, evidence, fix }) =>
    card([subject, badge(problem, 'bad')], facts({ Evidence: evidence, Fix: fix })));
}

async function plugins() {
  const replicas = Map.groupBy(await get('plugins'), ({ broker, id }) => `${broker}, replica ${id}`);
  return [...replicas].map(([title, rows]) => card(title, table(rows, {
    Plugin: ({ kind, name }) => element('code', {}, `${kind}.${name}`),
    Version: 'version',
    Does: ({ summary, library }) => element('div', {}, summary, faint(library)),
    Settings: ({ settings }) => facts(settings),
  })));
}

export const pages = {
  overview: (query, loaded) => ['Overview', loaded(overview, true)],
  topics: ({ topic }, loaded) => (topic
    ? [topic, link('Browse its messages', 'messages', { topic }), loaded(() => topicDetail(topic), true)]
    : ['Topics', loaded(async () => card('', plainTable(await get('topics'), { topic: topicLink })))]),
  groups: ({ group }, loaded) => (group
    ? [group, card('', resetForm(group)), loaded(() => groupDetail(group), true)]
    : ['Groups', loaded(async () => card('', table(await get('groups'), groupColumns)), true)]),
  messages,
  'dead-letters': deadLetters,
  doctor: (query, loaded) => ['Doctor', loaded(diagnosis, false, 'Watching the cluster, for up to 12 seconds…')],
  plugins: (query, loaded) => ['Plugins', loaded(plugins)],
};
