// Tables and their columns.

import { changed } from '../lib/address.js';
import { h } from '../lib/dom.js';
import { count, time, unknown } from '../lib/formats.js';

/**
 * @template Row, Value
 * @typedef {{[Name in keyof Row]-?: Row[Name] extends Value | null | undefined ? Name : never}[keyof Row] & string} Member
 */

/** @type {<Row>(title: string, member: Member<Row, string>, cell?: (row: Row) => View) => Column<Row>} */
export const textColumn = (title, member, cell = (row) => String(row[member] ?? unknown)) =>
  ({ title, sort: member, cell });

/** @type {<Row>(title: string, member: Member<Row, number>, format?: (value: number, row: Row) => View) => Column<Row>} */
export const numberColumn = (title, member, format = count) => ({
  title,
  sort: member,
  kind: 'number',
  cell: (row) => (typeof row[member] === 'number' ? format(row[member], row) : unknown),
});

/** @type {<Row>(title: string, member: Member<Row, string>) => Column<Row>} */
export const timeColumn = (title, member) =>
  ({ title, sort: member, kind: 'time', cell: (row) => (row[member] ? time(String(row[member])) : unknown) });

/**
 * A column that a narrow screen leaves out.
 * @type {<Row>(column: Column<Row>) => Column<Row>}
 */
export const minor = (column) => ({ ...column, isMinor: true });

/** @type {<Row>(tag: string, column: Column<Row>) => string} */
const selectorOf = (tag, { kind = 'text', isMinor }) => `${tag}.${kind}${isMinor ? '.minor' : ''}`;

/** @type {<Row>(column: Column<Row>, sorted?: string) => View} */
function heading(column, sorted) {
  const { title, sort, kind } = column;
  const selector = selectorOf('th', column);
  if (sorted === undefined || !sort) return h(selector, { scope: 'col' }, title);
  const direction = sorted === sort ? 'ascending' : sorted === `-${sort}` && 'descending';
  const descendsNext = direction ? direction === 'ascending' : kind === 'number';
  const href = changed({ sort: descendsNext ? `-${sort}` : sort, page: null });
  return h(selector, { scope: 'col', 'aria-sort': direction }, h('a', { href }, title));
}

/**
 * @template Row
 * @param {Row[]} rows
 * @param {Table<Row>} table
 * @param {string} [sorted] The server's order. With it, the headings are links that change it.
 */
export function table(rows, { label, columns, key }, sorted) {
  const present = columns.filter((column) => column !== false);
  const line = (/** @type {Row} */ row) =>
    h('tr', { key: key(row) }, present.map((column) => h(selectorOf('td', column), {}, column.cell(row))));
  // The keyboard can scroll only what it can reach.
  return h('div.scroller', { role: 'region', 'aria-label': label, tabindex: 0 },
    h('table', {},
      h('thead', {}, h('tr', {}, present.map((column) => heading(column, sorted)))),
      h('tbody', {}, rows.map(line))));
}
