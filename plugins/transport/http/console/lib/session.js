// Who is signed in, on which node, and what that user may do.

import { get, outages } from './resources.js';

/**
 * The node answers this without asking another, so a failure means that the node itself is silent.
 * @returns {Resource<Me>}
 */
export const me = () => get('/api/me', {}, { everyMs: 2000, timeoutMs: 3000, isProbe: true });

export const isNodeSilent = () =>
  Boolean(me().error?.isOutage) || outages().some(({ error }) => error?.kind === 'node');

/**
 * Until the node has said otherwise, the user may do nothing.
 * @param {{topic?: string, group?: string}} names
 * @returns {Rights}
 */
export function rightsOn(names = {}) {
  /** @type {Resource<string[]>} */
  const allowed = get('/api/allowed', names, { everyMs: 30_000 });
  const may = (/** @type {string} */ operation) => allowed.answer?.data.includes(operation) ?? false;
  return { allowed, may, maySome: (operation) => may(operation) || may(`${operation} (some)`) };
}

/** Any other user's lists have only some of the topics and groups. */
export const seesAll = () => rightsOn().may('GET /api/replicas');
