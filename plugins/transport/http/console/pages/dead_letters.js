// The groups that have dead letters, and the dead letters of one.

import { discardDeadLetters, redriveDeadLetters } from '../dialogs/dead_letters.js';
import { address, untilNavigation } from '../lib/address.js';
import { h, redraw } from '../lib/dom.js';
import { count, parseWallClock } from '../lib/formats.js';
import { rightsOn } from '../lib/session.js';
import { messageColumns } from '../ui/columns.js';
import { searchForm, timeField } from '../ui/forms.js';
import { cursorPage, getPage, orderSwitcher, tableList, toolbar } from '../ui/lists.js';
import { filterFields, typedFilter } from '../ui/search_fields.js';
import { numberColumn, textColumn } from '../ui/table.js';
import { button, card, ifAllowed, link, shown } from '../ui/widgets.js';
import { words } from '../words/index.js';

/** @type {() => Set<string>} */
const tickedRefs = untilNavigation(() => new Set());

/** @returns {Page} */
export function deadLetterGroupsPage() {
  /** @type {Column<GroupRow>[]} */
  const columns = [
    textColumn(words.group, 'group', ({ group }) => link(group, 'dead-letters', { group })),
    numberColumn(words.deadLetters, 'dead_letters'),
  ];
  return {
    body: card('', tableList({
      label: words.deadLetters,
      path: '/api/dead-letters',
      sort: '-dead_letters',
      columns,
      key: ({ group }) => group,
      whenEmpty: words.noDeadLetters,
    })),
  };
}

/** @type {(label: string, letters: DeadLetter[]) => View} */
function tickBox(label, letters) {
  const ticked = tickedRefs();
  const isTicked = letters.every(({ ref }) => ticked.has(ref));
  const onchange = () => {
    for (const { ref } of letters) ticked[isTicked ? 'delete' : 'add'](ref);
    redraw();
  };
  const isPartly = !isTicked && letters.some(({ ref }) => ticked.has(ref));
  return h('input', { type: 'checkbox', 'aria-label': label, '.checked': isTicked, '.indeterminate': isPartly, onchange });
}

/** @type {(group: string, may: Rights['may'], refs?: string[]) => View} */
const actions = (group, may, refs) => [
  may('POST /api/redrive') &&
    button(refs ? words.redriveChosen : words.redriveAll, () => redriveDeadLetters(group, refs), refs ? 'primary' : 'plain'),
  may('POST /api/dead-letters/discard') &&
    button(refs ? words.discardChosen : words.discardAll, () => discardDeadLetters(group, refs), 'danger'),
];

/** @type {(group: string, query: Query) => Page} */
export function deadLettersPage(group, query) {
  const rights = rightsOn({ group });
  const { from, filter, filter_type: type, order = 'oldest' } = query;
  /** @type {Resource<DeadLetter[]> | undefined} */
  const page = rights.may('GET /api/dead-letters')
    ? getPage('/api/dead-letters', { group, from, filter, filter_type: type, order, body_bytes: 200 })
    : undefined;
  const letters = page?.answer?.data ?? [];
  // A tick counts only while its row is shown.
  const refs = letters.map(({ ref }) => ref).filter((ref) => tickedRefs().has(ref));
  /** @type {Table<DeadLetter>['columns']} */
  const columns = [
    rights.may('POST /api/redrive') && {
      title: tickBox(words.chooseAll, letters),
      kind: 'tick',
      cell: (letter) => tickBox(words.choose(letter.id), [letter]),
    },
    ...messageColumns(true),
  ];
  const fields = [timeField(words.startFrom, 'time', Number(from)), filterFields(query)];
  const addressOf = (/** @type {Typed['text']} */ text) =>
    address('dead-letters', { group, from: text('time') && parseWallClock(text('time')), ...typedFilter(text), order });
  const key = (/** @type {DeadLetter} */ { ref }) => ref;
  const list = { label: words.deadLetters, columns, key, whenEmpty: words.noDeadLetters };
  return {
    subject: group,
    actions: Boolean(page?.answer?.total) && actions(group, rights.may),
    body: ifAllowed(rights, 'GET /api/dead-letters', () => page && [
      card('', searchForm(words.search, fields, addressOf)),
      card('', [
        toolbar(
          orderSwitcher(words.timeOrders, order),
          refs.length > 0 && h('div.actions', {}, words.chosenCount(count(refs.length)), actions(group, rights.may, refs))),
        shown(page, (_, answer) => cursorPage(answer, list)),
      ]),
    ]),
  };
}
