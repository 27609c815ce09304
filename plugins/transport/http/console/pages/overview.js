// The first page, which answers "is anything wrong?".

import { h } from '../lib/dom.js';
import { count, sum } from '../lib/formats.js';
import { get } from '../lib/resources.js';
import { allReplicas } from '../ui/banner.js';
import { historyCharts, historyOf } from '../ui/charts.js';
import { groupColumn, lagColumns, replicaColumns, replicaKey } from '../ui/columns.js';
import { icon } from '../ui/icons.js';
import { minor, numberColumn, table } from '../ui/table.js';
import { badge, card, empty, faint, figures, link, sentence, shown, sideBySide } from '../ui/widgets.js';
import { translated, words } from '../words/index.js';
import { watchOptions } from './doctor.js';

const mostShown = 5;
const mostReplicas = 12;

/** @type {Set<string>} The problems that one look has shown. For these, it is more recent than a watch. */
const seenAtOnce = new Set();

/** @param {Finding} finding */
const findingItem = ({ problem, subject, evidence, fix }) =>
  h('li', { key: `${problem} ${subject}` },
    h('p', {}, badge(translated(words.problems, problem), 'bad'), ' ', h('strong', {}, subject)),
    h('p', {}, sentence(evidence), ' ', faint(sentence(fix))));

function verdict() {
  /** @type {Resource<Finding[]>} */
  const quick = get('/api/doctor', { quick: true }, { everyMs: 5000 });
  return card('', shown(quick, (atOnce) => {
    // It starts only now, so that it does not hold up the first answers.
    /** @type {Resource<Finding[]>} */
    const watch = get('/api/doctor', {}, watchOptions);
    for (const { problem } of atOnce) seenAtOnce.add(problem);
    const watched = watch.answer?.data.filter(({ problem }) => !seenAtOnce.has(problem)) ?? [];
    const findings = [...atOnce, ...watched];
    const tone = findings.length > 0 ? 'bad' : 'good';
    return [
      h(`div.verdict.${tone}`, {},
        icon(tone),
        h('h2', {}, [words.noProblems, words.oneProblem][findings.length] ?? words.manyProblems(count(findings.length))),
        !watch.answer && faint(watch.error ? sentence(watch.error.message) : words.stillWatching),
        findings.length > mostShown && link(words.seeAll, 'doctor', { tab: watched.length > 0 && 'watch' })),
      findings.length > 0 && h('ul.findings', {}, findings.slice(0, mostShown).map(findingItem)),
    ];
  }));
}

function totals() {
  const masters = allReplicas().answer?.data.filter(({ role }) => role === 'master');
  return shown(historyOf({}), (minutes) => figures([
    [words.sentPerSecond, count(minutes.at(-1)?.sent)],
    [words.deliveredPerSecond, count(minutes.at(-1)?.delivered)],
    [words.lag, count(minutes.at(-1)?.lag)],
    [words.timers, count(masters && sum(masters, ({ timers }) => timers))],
  ]));
}

/** @type {(title: string, sort: string) => View} */
function furthestBehind(title, sort) {
  /** @type {Resource<GroupRow[]>} */
  const groups = get('/api/groups', { sort, count: mostShown });
  /** @type {Column<GroupRow>[]} */
  const columns = [groupColumn(), minor(numberColumn(words.members, 'member_count')), ...lagColumns()];
  const rows = (/** @type {GroupRow[]} */ all) => {
    const behind = all.filter(({ lag }) => lag);
    return behind.length > 0 ? table(behind, { label: title, columns, key: ({ group }) => group }) : empty(words.noLag);
  };
  return card(title, shown(groups, rows), link(words.seeAll, 'groups', { sort }));
}

/** @param {Replica[]} all */
function replicaTable(all) {
  const isWell = (/** @type {Replica} */ one) => Number(one.state === 'up' && !one.refusal && one.in_sync !== false);
  const worstFirst = all.toSorted((a, b) => isWell(a) - isWell(b)).slice(0, mostReplicas);
  return table(worstFirst, { label: words.replicas, columns: replicaColumns(all), key: replicaKey });
}

/** @returns {Page} */
export const overviewPage = () => ({
  body: [
    verdict(),
    totals(),
    historyCharts({}),
    sideBySide(furthestBehind(words.behindInTime, '-lag_seconds'), furthestBehind(words.behindInCount, '-lag')),
    card(words.replicas, shown(allReplicas(), replicaTable), link(words.seeAll, 'cluster')),
  ],
});
