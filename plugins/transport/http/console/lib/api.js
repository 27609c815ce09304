// Requests to the HTTP API. Each has a time limit, and fails only with an ApiError.

import { words } from '../words/index.js';

const readTimeoutMs = 10_000;
const changeTimeoutMs = 120_000;
const maxRequestBytes = 64 * 1024;

export class ApiError extends Error {
  /**
   * @param {string} message
   * @param {'node' | 'cluster' | 'conflict' | 'refusal'} kind The first two say what does not answer.
   */
  constructor(message, kind) {
    super(message);
    this.kind = kind;
    this.isOutage = kind === 'node' || kind === 'cluster';
  }
}

/** @param {Arguments} values Those that are empty are left out. */
export function queryText(values) {
  const given = Object.entries(values).filter(([, value]) => (value ?? '') !== '' && value !== false);
  return given.length > 0 ? `?${new URLSearchParams(given.map(([name, value]) => [name, String(value)]))}` : '';
}

/**
 * It is relative, for a proxy that serves the console under a path. It has no password, which
 * `fetch` would refuse.
 * @type {(path: string, query?: Arguments) => string}
 */
export const urlOf = (path, query = {}) =>
  new URL(`.${path}${queryText(query)}`, location.origin + location.pathname).href;

/** @type {(response: Response, text: string) => ApiError} */
function errorOf({ status, headers }, text) {
  const isOwn = headers.get('Content-Type')?.startsWith('application/json');
  // A proxy in front of the node gives these in its place.
  if (!isOwn && status >= 502) return new ApiError(words.noConnection, 'node');
  const message = isOwn ? JSON.parse(text).error : `HTTP ${status}: ${text.slice(0, 200)}`;
  // A dialog has a button for what the last sentence of a conflict advises.
  if (status === 409) return new ApiError(message.replace(/ To go ahead anyway.*/, ''), 'conflict');
  return new ApiError(message, status === 503 ? 'cluster' : 'refusal');
}

/** @type {<T>(url: string, options: RequestInit, timeoutMs: number) => Promise<Answer<T>>} */
async function request(url, options, timeoutMs) {
  const timeout = AbortSignal.timeout(timeoutMs);
  const signal = options.signal ? AbortSignal.any([timeout, options.signal]) : timeout;
  try {
    const response = await fetch(url, { ...options, signal });
    const text = await response.text();
    if (!response.ok) throw errorOf(response, text);
    const { headers } = response;
    return {
      data: JSON.parse(text),
      total: headers.has('Total-Count') ? Number(headers.get('Total-Count')) : undefined,
      skipped: Number(headers.get('Skipped-Count')),
      absent: headers.get('Absent-Brokers') ?? undefined,
      next: headers.get('Next-Page') ?? undefined,
    };
  } catch (error) {
    if (error instanceof ApiError) throw error;
    if (timeout.aborted) throw new ApiError(words.noAnswerWithin(timeoutMs / 1000), 'cluster');
    throw new ApiError(words.noConnection, 'node');
  }
}

/** @type {<T>(path: string, query: Arguments, signal: AbortSignal, timeoutMs?: number) => Promise<Answer<T>>} */
export const read = (path, query, signal, timeoutMs = readTimeoutMs) =>
  request(urlOf(path, query), { signal }, timeoutMs);

/**
 * @template T
 * @param {string} path
 * @param {object} values
 * @returns {Promise<T>}
 */
export async function post(path, values) {
  const body = new Blob([JSON.stringify(values)], { type: 'application/json' });
  if (body.size > maxRequestBytes) throw new ApiError(words.requestTooLarge, 'refusal');
  /** @type {Answer<T>} */
  const answer = await request(urlOf(path), { method: 'POST', body }, changeTimeoutMs);
  return answer.data;
}
