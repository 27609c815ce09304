// The list of consumer groups.

import { createGroup } from '../dialogs/group.js';
import { rightsOn } from '../lib/session.js';
import { deadLettersColumn, groupColumn, lagColumns } from '../ui/columns.js';
import { tableList } from '../ui/lists.js';
import { minor, numberColumn } from '../ui/table.js';
import { button, card } from '../ui/widgets.js';
import { words } from '../words/index.js';

/** @returns {Page} */
export function groupsPage() {
  /** @type {Column<GroupRow>[]} */
  const columns = [
    groupColumn(),
    minor(numberColumn(words.members, 'member_count')),
    ...lagColumns(),
    minor(deadLettersColumn()),
  ];
  return {
    actions: rightsOn().may('POST /api/groups/set') && button(words.createGroup, createGroup, 'primary'),
    body: card('', tableList({
      label: words.groups,
      path: '/api/groups',
      sort: 'group',
      columns,
      key: ({ group }) => group,
      whenEmpty: words.noGroups,
    })),
  };
}
