// Adding, changing and deleting a user.

import { post } from '../lib/api.js';
import { parseList } from '../lib/formats.js';
import { openDialog } from '../ui/dialog.js';
import { checkbox, field, fieldset, pair } from '../ui/forms.js';
import { note } from '../ui/widgets.js';
import { words } from '../words/index.js';

export const rightsLists = () => /** @type {[RightsList, string][]} */ (Object.entries(words.rightsLists));

/** @param {User} [now] */
const userFields = (now) => [
  field(words.secret, 'secret', { type: 'password', autocomplete: 'new-password', required: !now }, now && words.secretHint),
  checkbox(words.mayLogIn, 'enabled', now?.enabled ?? true),
  checkbox(words.mayObserve, 'observe', now?.observe ?? false),
  checkbox(words.mayDoEverything, 'admin', now?.admin ?? false),
  fieldset(words.rights,
    note(words.rightsHint),
    pair(rightsLists().map(([name, label]) => field(label, name, { value: now?.[name].join(', ') })))),
];

/** @param {Typed['edited']} edited */
const asArguments = (edited) => Object.fromEntries(Object.entries(edited).map(([name, value]) =>
  [name, name in words.rightsLists ? parseList(String(value)) : value]));

export const addUser = () => openDialog(() => ({
  title: words.addUser,
  body: [field(words.name, 'user', { required: true }), userFields()],
  action: words.add,
  async submit({ text, edited }) {
    await post('/api/users/add', asArguments(edited));
    return words.addedUser(text('user'));
  },
}));

/** @param {User} now */
export const editUser = (now) => openDialog(() => ({
  title: words.editUser(now.user),
  body: userFields(now),
  action: words.save,
  async submit({ edited }) {
    if (Object.keys(edited).length === 0) return words.nothingChanged;
    await post('/api/users/set', { ...asArguments(edited), user: now.user });
    return words.saved(now.user);
  },
}));

/** @param {string} user */
export const deleteUser = (user) => openDialog(() => ({
  title: words.askDeleteUser(user),
  body: note(words.deleteUserWarning),
  action: words.delete,
  isDestructive: true,
  async submit() {
    await post('/api/users/delete', { user });
    return words.deleted(user);
  },
}));
