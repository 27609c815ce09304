// What each replica has loaded, with each plugin's state, cost and settings.

import { h } from '../lib/dom.js';
import { count, duration } from '../lib/formats.js';
import { tableList } from '../ui/lists.js';
import { minor, numberColumn, textColumn } from '../ui/table.js';
import { badge, card, code, facts, sentence } from '../ui/widgets.js';
import { words } from '../words/index.js';

/** @param {LoadedPlugin} plugin */
const description = ({ kind, name, version, library, summary, settings }) =>
  h('details', {},
    h('summary', {}, h('strong', {}, `${kind}.${name}`), h('small', {}, summary)),
    facts([
      [words.version, version],
      [words.library, code(library)],
      ...Object.entries(settings).map(([key, value]) => /** @type {[string, View]} */ ([key, code(value)])),
    ]));

/** @param {LoadedPlugin} plugin */
const state = (plugin) => (plugin.state === 'running'
  ? badge(words.running, 'good')
  : [badge(words.failing, 'bad'), h('small', {}, sentence(plugin.fault ?? ''))]);

/** @param {LoadedPlugin} plugin */
const timePerCall = ({ calls, seconds }) => duration(calls ? Number(seconds) / calls : null);

/** @returns {Page} */
export function pluginsPage() {
  /** @type {Column<LoadedPlugin>[]} */
  const columns = [
    { title: words.plugin, sort: 'kind', kind: 'prose', cell: description },
    minor(textColumn(words.replica, 'broker', ({ broker, id }) =>
      [broker, h('small', {}, id === 0 ? words.roles.master : `${words.replica} ${id}`)])),
    textColumn(words.state, 'state', state),
    numberColumn(words.calls, 'calls'),
    numberColumn(words.errors, 'errors', (errors) => (errors > 0 ? badge(count(errors), 'warn') : '0')),
    numberColumn(words.timeSpent, 'seconds', duration),
    minor({ title: words.perCall, kind: 'number', cell: timePerCall }),
  ];
  return {
    body: card('', tableList({
      label: words.plugins,
      path: '/api/plugins',
      columns,
      key: ({ broker, id, kind, name }) => `${broker} ${id} ${kind} ${name}`,
      whenEmpty: words.none,
    })),
  };
}
