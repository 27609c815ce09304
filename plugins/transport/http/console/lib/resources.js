// The answers that the view uses. A view names what it needs and gets what is known so far. Each
// resource is fetched at once, refreshed for as long as a view names it, and then dropped.

import { queryText, read } from './api.js';
import { redraw } from './dom.js';
import { isPaused } from './pause.js';

const usualRefreshMs = 3000;
const retryMs = 1000;
/** A browser opens six connections to a site. The probe and a change must always find one free. */
const maxRequests = 4;

/**
 * @typedef {object} Options
 * @property {number} [everyMs] Infinity for what does not change.
 * @property {number} [timeoutMs]
 * @property {string} [slot] Until its first answer, it shows that of the slot's previous resource.
 * @property {boolean} [isProbe] It tells whether the node answers, so it never waits or pauses.
 */

/**
 * @template T
 * @typedef {(signal: AbortSignal, previous?: Answer<T>) => Promise<Answer<T>>} Fetcher
 */

/**
 * A `dueAt` of 0 means that the reader is waiting for it. `lastAnswer` outlasts a refusal.
 * @typedef {Resource<any> & Options &
 *   {fetcher: Fetcher<any>, dueAt: number, request?: AbortController, lastAnswer?: Answer<any>}} Entry
 */

/** @type {Map<string, Entry>} */
const entries = new Map();
/** @type {Set<string>} */
const named = new Set();

/** @type {<T>(key: string, fetcher: Fetcher<T>, options?: Options) => Resource<T>} */
export function resource(key, fetcher, options = {}) {
  named.add(key);
  const known = entries.get(key);
  if (known) return known;
  const previous = options.slot ? [...entries.values()].find(({ slot }) => slot === options.slot) : undefined;
  const entry = { ...options, fetcher, answer: previous?.answer, answeredAt: 0, failingSince: 0, dueAt: 0 };
  entries.set(key, entry);
  return entry;
}

/** @type {<T>(path: string, query?: Arguments, options?: Options) => Resource<T>} */
export const get = (path, query = {}, options = {}) =>
  resource(path + queryText(query), (signal) => read(path, query, signal, options.timeoutMs), options);

/** @param {Entry} entry */
async function refresh(entry) {
  const request = (entry.request = new AbortController());
  const startedAt = Date.now();
  try {
    const answer = await entry.fetcher(request.signal, entry.lastAnswer);
    if (request.signal.aborted) return;
    if (!isHeld(entry)) Object.assign(entry, { answer, lastAnswer: answer, answeredAt: Date.now(), error: undefined });
    // What is slow to answer is asked for less often, so that an open page cannot load the cluster.
    const restMs = entry.isProbe ? 0 : 2 * (Date.now() - startedAt);
    entry.dueAt = Date.now() + Math.max(entry.everyMs ?? usualRefreshMs, restMs);
  } catch (thrown) {
    if (request.signal.aborted) return;
    const error = /** @type {import('./api.js').ApiError} */ (thrown);
    if (!entry.error?.isOutage) entry.failingSince = startedAt;
    if (!error.isOutage || entry.answeredAt === 0) entry.answer = undefined;
    entry.error = error;
    entry.dueAt = Date.now() + (error.isOutage ? retryMs : entry.everyMs ?? usualRefreshMs);
  }
  entry.request = undefined;
  redraw();
}

/** @param {Entry} entry */
const isHeld = (entry) => isPaused() && entry.dueAt > 0 && !entry.isProbe && !entry.error?.isOutage;

function refreshWhatIsDue() {
  const all = [...entries.values()].sort((a, b) => a.dueAt - b.dueAt);
  for (const entry of all) {
    if (entry.request || entry.dueAt > Date.now() || isHeld(entry) || (document.hidden && entry.dueAt > 0)) continue;
    if (entry.isProbe || all.filter((one) => one.request && !one.isProbe).length < maxRequests) refresh(entry);
  }
}

/** Asks for everything again, even in a pause, because the reader has changed something. */
export function refreshAll() {
  for (const entry of entries.values()) {
    entry.request?.abort();
    Object.assign(entry, { request: undefined, dueAt: 0 });
  }
  redraw();
}

/** @param {() => View} view */
export function trackResources(view) {
  named.clear();
  const result = view();
  for (const [key, entry] of entries) {
    if (named.has(key)) continue;
    entry.request?.abort();
    entries.delete(key);
  }
  refreshWhatIsDue();
  return result;
}

export const keepRefreshing = () => setInterval(refreshWhatIsDue, 250);

/** @returns {Resource<unknown>[]} Those in use that fail because something does not answer. */
export const outages = () =>
  [...entries].filter(([key, { error }]) => named.has(key) && error?.isOutage).map(([, entry]) => entry);
