// Lists that the server filters, sorts and pages. A view has one, and its state is in the address.

import { changed, go, here } from '../lib/address.js';
import { queryText } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { count } from '../lib/formats.js';
import { get } from '../lib/resources.js';
import { words } from '../words/index.js';
import { table } from './table.js';
import { empty, shown, switcher } from './widgets.js';

export const pageSize = 50;
const typingPauseMs = 200;

let typingTimer = 0;
/** @type {Map<string, string>} A cursor leads only forward, so this remembers each page's previous one. */
const previousCursors = new Map();

/** @param {string} label */
export function filterBox(label = words.filter) {
  const apply = (/** @type {HTMLInputElement} */ { value, isConnected }) => {
    // One search is one step of Back, however many letters it has.
    const replaces = Boolean(value && here().query.filter);
    if (isConnected) go(changed({ filter: value, page: null, after: null }), { replaces });
  };
  const oninput = (/** @type {{target: HTMLInputElement}} */ { target }) => {
    clearTimeout(typingTimer);
    typingTimer = setTimeout(apply, typingPauseMs, target);
  };
  const value = here().query.filter;
  return h('form.filter', { role: 'search', onsubmit: () => false },
    h('input', { type: 'search', name: 'filter', value, placeholder: label, 'aria-label': label, maxlength: 200, oninput }));
}

/** @type {(orders: Record<string, string>, chosen: string) => View} */
export const orderSwitcher = (orders, chosen) =>
  switcher(words.order, orders, chosen, (order) => changed({ order, after: null }));

export const toolbar = (/** @type {View[]} */ ...tools) => h('div.toolbar', {}, tools);

/** @type {(summary: string, steps: [string, Arguments | false][]) => View} */
function pager(summary, steps) {
  const step = (/** @type {[string, Arguments | false]} */ [text, changes]) =>
    h('a.button', { key: text, role: 'link', href: changes && changed(changes), 'aria-disabled': !changes && 'true' }, text);
  return h('footer.pager', {}, h('span', {}, summary),
    steps.some(([, changes]) => changes) && h('nav', { 'aria-label': words.pages }, steps.map(step)));
}

/**
 * A list with numbered pages, which any column can sort.
 * @template Row
 * @param {Table<Row> & {path: string, query?: Arguments, sort?: string, whenEmpty: View, meanwhile?: string,
 *   tools?: View, options?: import('../lib/resources.js').Options}} list
 */
export function tableList(list) {
  const { filter, sort = list.sort ?? '', page: typedPage } = here().query;
  const page = Math.max(1, Number.parseInt(typedPage ?? '', 10) || 1);
  const offset = (page - 1) * pageSize;
  const slot = list.path + queryText(list.query ?? {});
  /** @type {Resource<Row[]>} */
  const rows = get(list.path, { ...list.query, filter, sort, offset, count: pageSize }, { ...list.options, slot });
  return [
    toolbar(filterBox(), list.tools),
    shown(rows, (data, { total = data.length }) => {
      if (total === 0) return empty(filter ? words.nothingMatches : list.whenEmpty);
      const last = Math.ceil(total / pageSize);
      const range = words.range(count(offset + 1), count(offset + data.length), count(total));
      return [
        data.length > 0 ? table(data, list, sort) : empty(words.pastTheEnd),
        pager(data.length > 0 ? range : '', [
          [words.first, page > 1 && { page: null }],
          [words.previous, page > 1 && { page: Math.min(page - 1, last) }],
          [words.next, page < last && { page: page + 1 }],
          [words.last, page < last && { page: last }],
        ]),
      ];
    }, list.meanwhile),
  ];
}

/**
 * One page of a list that is too long to count through. Each page gives the cursor of the next.
 * @template Row
 * @param {Answer<Row[]>} page
 * @param {Table<Row> & {whenEmpty: View}} list
 */
export function cursorPage({ data, next, total }, list) {
  const { after = '', filter } = here().query;
  if (next && next !== after) previousCursors.set(next, after);
  const previous = after ? previousCursors.get(after) : undefined;
  const whyEmpty = next ? words.nothingInThisStretch : after ? words.pastTheEnd : filter && words.nothingMatches;
  const length = count(data.length);
  const withoutTotal = next ? words.shownAndMore(length) : words.shownOnly(length);
  const summary = total === undefined ? withoutTotal : words.shownOf(length, count(total));
  return [
    data.length > 0 ? table(data, list) : empty(whyEmpty || list.whenEmpty),
    Boolean(data.length > 0 || next || after) && pager(summary, [
      [words.first, after !== '' && { after: null }],
      [words.previous, previous !== undefined && { after: previous }],
      [words.next, next !== undefined && { after: next }],
    ]),
  ];
}

/**
 * Asks for the page of a cursor list that the address names.
 * @type {<T>(path: string, query: Arguments, everyMs?: number) => Resource<T>}
 */
export const getPage = (path, query, everyMs) =>
  get(path, { ...query, count: pageSize, after: here().query.after }, { everyMs, slot: path + queryText(query) });
