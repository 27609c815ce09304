// The pages, in the order of the menu. Each is offered to whoever may use its operation.

import { clusterPage } from './pages/cluster.js';
import { deadLetterGroupsPage, deadLettersPage } from './pages/dead_letters.js';
import { doctorPage } from './pages/doctor.js';
import { groupPage } from './pages/group.js';
import { groupsPage } from './pages/groups.js';
import { messagePage } from './pages/message.js';
import { messagesPage } from './pages/messages.js';
import { overviewPage } from './pages/overview.js';
import { pluginsPage } from './pages/plugins.js';
import { timersPage } from './pages/timers.js';
import { topicPage } from './pages/topic.js';
import { topicsPage } from './pages/topics.js';
import { transactionsPage } from './pages/transactions.js';
import { usersPage } from './pages/users.js';

/**
 * @typedef {object} Route
 * @property {string} path What follows the "#".
 * @property {Exclude<import('./ui/icons.js').IconName, 'logo' | 'good' | 'bad'>} name Of its icon and its title.
 * @property {string} needs
 * @property {(query: Query) => Page} page
 */

/** @type {Route[]} */
export const routes = [
  { path: 'overview', name: 'overview', needs: 'GET /api/replicas', page: overviewPage },
  {
    path: 'topics',
    name: 'topics',
    needs: 'GET /api/topics',
    page: (query) => (query.topic ? topicPage(query.topic, query) : topicsPage(query)),
  },
  {
    path: 'groups',
    name: 'groups',
    needs: 'GET /api/groups/queues',
    page: ({ group }) => (group ? groupPage(group) : groupsPage()),
  },
  {
    path: 'messages',
    name: 'messages',
    needs: 'GET /api/messages',
    page: (query) => (query.id ? messagePage(query.id, query) : messagesPage(query)),
  },
  {
    path: 'dead-letters',
    name: 'deadLetters',
    needs: 'GET /api/groups/queues',
    page: (query) => (query.group ? deadLettersPage(query.group, query) : deadLetterGroupsPage()),
  },
  { path: 'timers', name: 'timers', needs: 'GET /api/timers', page: timersPage },
  { path: 'transactions', name: 'transactions', needs: 'GET /api/transactions', page: transactionsPage },
  { path: 'cluster', name: 'cluster', needs: 'GET /api/replicas', page: clusterPage },
  { path: 'doctor', name: 'doctor', needs: 'GET /api/doctor', page: doctorPage },
  { path: 'plugins', name: 'plugins', needs: 'GET /api/plugins', page: pluginsPage },
  { path: 'users', name: 'users', needs: 'GET /api/users', page: usersPage },
];
