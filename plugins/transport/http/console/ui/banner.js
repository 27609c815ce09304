// Says what does not answer, and since when.

import { h } from '../lib/dom.js';
import { time } from '../lib/formats.js';
import { get, outages } from '../lib/resources.js';
import { isNodeSilent, me, seesAll } from '../lib/session.js';
import { words } from '../words/index.js';
import { sentence } from './widgets.js';

/** @type {Map<string, string> | undefined} Since when each silent replica has been so. */
let silentSince;
/** The start of the present outage. It outlasts the resources of the page that noticed it. */
let outageSince = Infinity;

/** @returns {Resource<Replica[]>} */
export const allReplicas = () => get('/api/replicas');

/** @param {Replica} member A slave that does not answer cannot tell its id. */
export function memberName({ broker, replica, role, address }) {
  const name = replica ?? (role === 'slave' ? address : undefined);
  return name === undefined || name === null ? words.brokerNamed(broker) : words.replicaOf(broker, name);
}

/** @type {(tone: Tone, heading: string, detail: View) => View} */
const message = (tone, heading, detail) => h(`p.banner.${tone}`, {}, h('strong', {}, heading), ' ', detail);

/** The name server drops a stopped broker, and lists then succeed without it. Only this shows it. */
function silentReplicas() {
  const replicas = seesAll() ? allReplicas() : undefined;
  if (!replicas?.answer) return [];
  const { answer, answeredAt } = replicas;
  const noticed = silentSince ? time(answeredAt) : words.orEarlier(time(answeredAt));
  const silent = answer.data.filter(({ state }) => state === 'unreachable' || state === 'missing');
  silentSince = new Map(silent.map(memberName).map((name) => [name, silentSince?.get(name) ?? noticed]));
  return [...silentSince].map(([name, since]) => words.hasNotAnswered(name, since));
}

/** Call it after the page has named its resources. */
export function banner() {
  const probe = me();
  const silent = silentReplicas();
  const failing = outages();
  outageSince = failing.length > 0 ? Math.min(outageSince, ...failing.map((one) => one.failingSince)) : Infinity;
  if (isNodeSilent()) {
    const node = words.thisNode([probe.answer?.data.node, location.host].filter(Boolean).join(', '));
    return message('bad', words.hasNotAnswered(node, time(outageSince)), words.keepsTrying);
  }
  const cause = failing[0]?.error?.message;
  if (cause) {
    const heading = silent.join(' ') || words.hasNotAnswered(words.partOfCluster, time(outageSince));
    return message('bad', heading, [words.keepsTrying, h('span.cause', {}, sentence(cause))]);
  }
  return silent.length > 0 && message('warn', silent.join(' '), words.keepsTrying);
}
