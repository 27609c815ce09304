// Redriving and discarding dead letters.

import { post } from '../lib/api.js';
import { count } from '../lib/formats.js';
import { get } from '../lib/resources.js';
import { rightsOn } from '../lib/session.js';
import { openDialog } from '../ui/dialog.js';
import { fieldset, radio } from '../ui/forms.js';
import { facts, note, shown } from '../ui/widgets.js';
import { words } from '../words/index.js';

/**
 * Without refs it is all of them, and the count follows those that arrive while the dialog is open.
 * @type {(group: string, refs?: string[]) => {amount: View, isIncomplete: boolean}}
 */
function selection(group, refs) {
  if (refs) return { amount: facts([[words.chosenDeadLetters, count(refs.length)]]), isIncomplete: false };
  const all = get('/api/dead-letters', { group, count: 1, body_bytes: 0 });
  return {
    amount: shown(all, (_, { total }) => facts([[words.allDeadLetters, count(total)]])),
    isIncomplete: !all.answer || Boolean(all.error),
  };
}

/** @type {(group: string, refs?: string[]) => void} */
export const redriveDeadLetters = (group, refs) => openDialog(() => {
  const { amount, isIncomplete } = selection(group, refs);
  return {
    title: words.askRedrive(group),
    body: [
      amount,
      rightsOn({ group }).may('POST /api/redrive (to_topic)')
        ? fieldset(words.deliver,
          radio(words.toThisGroup, 'to', 'group', true), radio(words.toEveryGroup, 'to', 'topic', false))
        : note(words.redriveNote),
    ],
    action: words.redrive,
    isIncomplete,
    async submit({ text }) {
      /** @type {{redriven: number}} */
      const { redriven } = await post('/api/redrive', { group, refs, to_topic: text('to') === 'topic' });
      return words.redriven(count(redriven));
    },
  };
});

/** @type {(group: string, refs?: string[]) => void} */
export const discardDeadLetters = (group, refs) => openDialog(() => {
  const { amount, isIncomplete } = selection(group, refs);
  return {
    title: words.askDiscard(group),
    body: [note(words.discardWarning), amount],
    action: words.discard,
    isDestructive: true,
    isIncomplete,
    async submit() {
      /** @type {{discarded: number}} */
      const { discarded } = await post('/api/dead-letters/discard', refs ? { group, refs } : { group, all: true });
      return words.discarded(count(discarded));
    },
  };
});
