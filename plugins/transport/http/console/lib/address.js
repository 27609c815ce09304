// A view's whole state is in the address, as in "#groups?filter=pay&sort=-lag&page=2".

import { queryText } from './api.js';
import { redraw, redrawAndResetForms } from './dom.js';

let navigations = 0;

/** @returns {{page: string, query: Query}} */
export function here() {
  const [page = '', ...rest] = location.hash.slice(1).split('?');
  const pairs = [...new URLSearchParams(rest.join('?'))];
  return { page, query: Object.fromEntries(pairs.filter(([, value]) => value !== '')) };
}

/** @type {(page: string, query?: Arguments) => string} */
export const address = (page, query = {}) => `#${page}${queryText(query)}`;

/**
 * The present address, with some of its values changed or removed.
 * @param {Arguments} changes
 */
export const changed = (changes) => address(here().page, { ...here().query, ...changes });

/** @type {(target: string, options?: {replaces?: boolean}) => void} */
export function go(target, { replaces = false } = {}) {
  // An address that was opened with a password in it is not the document's own.
  const url = new URL(target, location.href);
  if (replaces || url.href === location.href) history.replaceState(null, '', url);
  else history.pushState(null, '', url);
  navigations += 1;
  redraw();
}

/**
 * State that is not worth sharing, such as ticked rows. It starts anew when the address changes.
 * @template T
 * @param {() => T} create
 * @returns {() => T}
 */
export function untilNavigation(create) {
  /** @type {{value: T, navigations: number} | undefined} */
  let kept;
  return () => {
    if (kept?.navigations !== navigations) kept = { value: create(), navigations };
    return kept.value;
  };
}

/** @param {() => void} onChange Runs after a link was followed, or after Back or Forward. */
export function watchAddress(onChange) {
  addEventListener('hashchange', () => {
    navigations += 1;
    onChange();
    redrawAndResetForms();
  });
}
