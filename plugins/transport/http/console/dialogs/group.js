// Creating, changing and deleting a consumer group.

import { address, go } from '../lib/address.js';
import { post } from '../lib/api.js';
import { count } from '../lib/formats.js';
import { get } from '../lib/resources.js';
import { openDialog } from '../ui/dialog.js';
import { checkbox, field, fieldset, pair, select } from '../ui/forms.js';
import { facts, note, shown } from '../ui/widgets.js';
import { words } from '../words/index.js';

/** @type {(group: string) => Resource<Group>} */
export const groupSummary = (group) => get('/api/groups', { group, brief: true });

/** @param {GroupSettings} [now] */
function settingFields(now) {
  const retention = now?.dead_letter_retention_from === 'log' ? undefined : now?.dead_letter_retention;
  const limit = now?.dead_letter_retention_size;
  return [
    pair(
      field(words.maxRetries, 'max_retries', { type: 'number', min: 0, required: true, value: now?.max_retries ?? 16 }),
      select(words.startsAt, 'start', words.starts, now?.start)),
    checkbox(words.mayConsume, 'enabled', now?.enabled ?? true),
    checkbox(words.mayBroadcast, 'broadcast', now?.broadcast ?? true),
    checkbox(words.inOrder, 'fifo', now?.fifo ?? false),
    field(words.allocator, 'allocator', { value: now?.allocator ?? undefined }, words.allocatorHint),
    fieldset(words.deadLetters, pair(
      field(words.retention, 'dead_letter_retention', { value: retention ?? undefined }, words.retentionHint),
      field(words.retentionSize, 'dead_letter_retention_size', { value: limit ?? undefined }, words.sizeHint))),
    fieldset(words.liteTopics, pair(
      field(words.liteParent, 'lite_parent', { value: now?.lite_parent }),
      select(words.liteModel, 'lite_model', words.liteModels, now?.lite_model))),
  ];
}

/** @param {Typed['edited']} edited */
const asArguments = (edited) => Object.fromEntries(Object.entries(edited).map(([name, value]) =>
  [name, value === '' && name.startsWith('dead_letter_') ? 'default' : value]));

export const createGroup = () => openDialog(() => ({
  title: words.createGroup,
  body: [field(words.name, 'group', { required: true }), settingFields()],
  action: words.create,
  async submit({ text, edited }) {
    const group = text('group').trim();
    await post('/api/groups/set', { ...asArguments(edited), group, only_new: true });
    go(address('groups', { group }));
    return words.createdGroup(group);
  },
}));

/** @param {Group} about */
export const editGroup = ({ group, settings }) => openDialog(() => ({
  title: words.editGroup(group),
  body: settingFields(settings[0]),
  action: words.save,
  canForce: true,
  async submit({ edited }, force) {
    if (Object.keys(edited).length === 0) return words.nothingChanged;
    await post('/api/groups/set', { ...asArguments(edited), group, force });
    return words.saved(group);
  },
}));

/** @param {string} group */
export const deleteGroup = (group) => openDialog(() => {
  const summary = groupSummary(group);
  return {
    title: words.askDeleteGroup(group),
    body: [
      note(words.deleteGroupWarning),
      shown(summary, (about) => facts([
        [words.members, count(about.member_count)],
        [words.lag, count(about.lag)],
        [words.waitingRetries, count(about.waiting_retries)],
        [words.deadLetters, count(about.dead_letters)],
      ])),
    ],
    action: words.delete,
    isDestructive: true,
    isIncomplete: !summary.answer || Boolean(summary.error),
    canForce: true,
    async submit(_, force) {
      await post('/api/groups/delete', { group, force });
      go(address('groups'));
      return words.deleted(group);
    },
  };
});
