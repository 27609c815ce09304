// The replicas of every broker group, and their archives.

import { forgetMember, transferLeadership } from '../dialogs/replica.js';
import { h } from '../lib/dom.js';
import { count, duration, size } from '../lib/formats.js';
import { get } from '../lib/resources.js';
import { rightsOn } from '../lib/session.js';
import { allReplicas } from '../ui/banner.js';
import { brokerColumn, replicaColumns, replicaKey } from '../ui/columns.js';
import { tableList } from '../ui/lists.js';
import { minor, numberColumn, textColumn } from '../ui/table.js';
import { badge, button, card, code, sentence, shown, tabs } from '../ui/widgets.js';
import { translated, words } from '../words/index.js';

/**
 * Only a broker group that elects its master can change it.
 * @param {Replica} replica
 */
function canLead({ broker, role, state, in_sync: isInSync }) {
  if (role !== 'slave' || state !== 'up' || !isInSync) return false;
  /** @type {Resource<LoadedPlugin[]>} */
  const plugins = get('/api/plugins', { filter: 'failover' }, { everyMs: 60_000 });
  return plugins.answer?.data.some((one) => one.broker === broker && one.name === 'failover');
}

/** @param {Replica} replica */
function controls(replica) {
  const { may } = rightsOn();
  return [
    may('POST /api/transfer') && canLead(replica) && button(words.makeMaster, () => transferLeadership(replica)),
    may('POST /api/forget') && replica.state === 'missing' && button(words.forget, () => forgetMember(replica), 'danger'),
  ];
}

function replicas() {
  const everyReplica = allReplicas();
  const all = everyReplica.answer?.data ?? [];
  const problems = new Set(all.flatMap((one) => one.problems ?? []));
  for (const { broker, refusal, error } of all) if (refusal ?? error) problems.add(`${broker}: ${refusal ?? error}`);
  const hasControls = all.some((one) => controls(one).some(Boolean));
  return [
    problems.size > 0 && card(problems.size === 1 ? words.oneProblem : words.manyProblems(count(problems.size)),
      shown(everyReplica, () => h('ul.findings', {}, [...problems].map((text) => h('li', {}, sentence(text)))))),
    card('', tableList({
      label: words.replicas,
      path: '/api/replicas',
      columns: [...replicaColumns(all), hasControls && { title: words.actions, kind: 'controls', cell: controls }],
      key: replicaKey,
      whenEmpty: words.none,
    })),
  ];
}

/** @param {Archive} archive */
function archiveState({ location, fault, damaged }) {
  if (fault) return [badge(words.failing, 'bad'), h('small', {}, sentence(fault))];
  if (damaged.length > 0) return [badge(words.damaged, 'bad'), damaged.map((text) => h('small', {}, text))];
  return location ? badge(words.replicaStates.up, 'good') : badge(words.none);
}

function archives() {
  /** @type {Column<Archive>[]} */
  const columns = [
    brokerColumn(),
    textColumn(words.role, 'role', ({ role }) => translated(words.roles, role ?? '–')),
    { title: words.state, cell: archiveState },
    minor(textColumn(words.location, 'location', ({ location }) => code(location))),
    numberColumn(words.objects, 'objects'),
    numberColumn(words.size, 'bytes', size),
    minor(numberColumn(words.inherited, 'inherited_bytes', size)),
    numberColumn(words.waitingToUpload, 'waiting_bytes', (bytes, { waiting_ms: ms }) =>
      [size(bytes), Boolean(ms) && h('small', {}, duration(Number(ms) / 1000))]),
  ];
  return card('', tableList({
    label: words.archive,
    path: '/api/archive',
    columns,
    key: ({ broker, id }) => `${broker} ${id}`,
    whenEmpty: words.noArchive,
  }));
}

/** @returns {Page} */
export const clusterPage = () => ({
  body: tabs({ replicas: [words.replicas, replicas], archive: [words.archive, archives] }, {}),
});
