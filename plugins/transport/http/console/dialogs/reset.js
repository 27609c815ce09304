// Moving a consumer group, in two steps: where to, and then a preview of what that does.

import { post, read } from '../lib/api.js';
import { count, parseWallClock, sum, time } from '../lib/formats.js';
import { brokerColumn } from '../ui/columns.js';
import { openDialog } from '../ui/dialog.js';
import { field, fieldset, radio, timeField } from '../ui/forms.js';
import { minor, numberColumn, table, textColumn } from '../ui/table.js';
import { figures, note } from '../ui/widgets.js';
import { words } from '../words/index.js';

/** @typedef {{group: string, topic?: string, to: 'first' | number}} Reset */

/**
 * A time and the choice of a time always go together, so nothing that was typed is ignored.
 * @param {{target: HTMLInputElement}} event
 */
function keepInStep({ target }) {
  const typed = /** @type {HTMLInputElement} */ (target.form?.elements.namedItem('time'));
  const choice = /** @type {RadioNodeList} */ (target.form?.elements.namedItem('to'));
  if (target === typed) choice.value = 'time';
  else if (choice.value !== 'time') typed.value = '';
  typed.required = choice.value === 'time';
}

/**
 * The end is taken as a time, so that what is sent after the preview is not skipped.
 * @type {(text: Typed['text']) => Promise<Reset['to']>}
 */
async function targetOf(text) {
  if (text('time')) return parseWallClock(text('time'));
  if (text('to') === 'first') return 'first';
  /** @type {Answer<Me>} */
  const { data } = await read('/api/me', {}, new AbortController().signal);
  return Date.parse(data.now) + 1;
}

/** @param {Move[]} moves */
const totals = (moves) => /** @type {const} */ ([
  count(sum(moves, ({ skipped }) => skipped)),
  count(sum(moves, ({ repeated }) => repeated)),
]);

/** @type {(reset: Reset, moves: Move[]) => void} */
const confirmReset = (reset, moves) => openDialog(() => {
  const [skipped, repeated] = totals(moves);
  const target = typeof reset.to === 'number' ? time(reset.to) : words.resetTargets.first;
  return {
    title: words.askReset(reset.group),
    body: [
      note(words.resetWarning(target)),
      figures([[words.skipped, skipped], [words.repeated, repeated]]),
      table(moves, /** @type {Table<Move>} */ ({
        label: words.preview,
        key: ({ topic, broker, queue }) => `${topic} ${broker} ${queue}`,
        columns: [
          textColumn(words.topic, 'topic'),
          minor(brokerColumn()),
          numberColumn(words.queue, 'queue'),
          minor(numberColumn(words.from, 'from')),
          minor(numberColumn(words.to, 'to')),
          numberColumn(words.skipped, 'skipped'),
          numberColumn(words.repeated, 'repeated'),
        ],
      })),
    ],
    action: words.reset,
    isDestructive: true,
    submit: async () => words.wasReset(reset.group, ...totals(await post('/api/reset', reset))),
  };
});

/** @param {string} group */
export const resetGroup = (group) => openDialog(() => ({
  title: words.resetOffsets,
  body: [
    field(words.topic, 'topic', { placeholder: words.allThatItReads }),
    fieldset(words.moveTo,
      Object.entries(words.resetTargets).map(([to, label]) =>
        radio(label, 'to', to, to === 'first', { oninput: keepInStep })),
      timeField(words.time, 'time', undefined, { oninput: keepInStep })),
  ],
  action: words.preview,
  async submit({ text }) {
    const reset = { group, topic: text('topic').trim() || undefined, to: await targetOf(text) };
    confirmReset(reset, await post('/api/reset', { ...reset, dry_run: true }));
    return undefined;
  },
}));
