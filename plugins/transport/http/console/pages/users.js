// The users that live in the brokers' logs.

import { addUser, deleteUser, editUser, rightsLists } from '../dialogs/user.js';
import { h } from '../lib/dom.js';
import { count } from '../lib/formats.js';
import { rightsOn } from '../lib/session.js';
import { tableList } from '../ui/lists.js';
import { minor, textColumn, timeColumn } from '../ui/table.js';
import { badge, button, card, clipped, faint, note } from '../ui/widgets.js';
import { words } from '../words/index.js';

/** @param {User} user */
const rights = (user) => [
  user.admin && h('div', {}, badge(words.administrator, 'accent')),
  user.observe && h('div', {}, badge(words.observer)),
  rightsLists().map(([name, label]) => user[name].length > 0 && h('div', {}, faint(label), ' ', user[name].join(', '))),
  user.rules > 0 && h('div', {}, faint(words.aclRules), ' ', count(user.rules)),
];

/** @returns {Page} */
export function usersPage() {
  const { may } = rightsOn();
  const controls = (/** @type {User} */ user) => h('div.actions', {},
    may('POST /api/users/set') && button(words.edit, () => editUser(user)),
    may('POST /api/users/delete') && button(words.delete, () => deleteUser(user.user), 'danger'));
  /** @type {Table<User>['columns']} */
  const columns = [
    textColumn(words.user, 'user', ({ user }) => h('strong', {}, clipped(user))),
    {
      title: words.state,
      sort: 'enabled',
      cell: ({ enabled }) => (enabled ? badge(words.enabled, 'good') : badge(words.disabled, 'warn')),
    },
    { title: words.rights, kind: 'prose', cell: rights },
    minor(timeColumn(words.secretSet, 'secret_set')),
    minor({ title: words.brokerGroups, cell: ({ brokers }) => brokers.join(', ') }),
    may('POST /api/users/set') && { title: words.actions, kind: 'controls', cell: controls },
  ];
  return {
    actions: may('POST /api/users/add') && button(words.addUser, addUser, 'primary'),
    body: [
      card('', tableList({
        label: words.users,
        path: '/api/users',
        sort: 'user',
        columns,
        key: ({ user }) => user,
        whenEmpty: words.noUsers,
      })),
      note(words.fileUsersNote),
    ],
  };
}
