// What surrounds every page: the menu, the preferences, the refresh status and the banner.

import { address, go, here, untilNavigation } from './lib/address.js';
import { h, redraw, spelledOut } from './lib/dom.js';
import { localZoneName } from './lib/formats.js';
import { pause, togglePause } from './lib/pause.js';
import { preferences, setPreference } from './lib/preferences.js';
import { outages } from './lib/resources.js';
import { me, rightsOn } from './lib/session.js';
import { routes } from './routes.js';
import { banner } from './ui/banner.js';
import { dialogs } from './ui/dialog.js';
import { select } from './ui/forms.js';
import { icon } from './ui/icons.js';
import { badge, empty, link, shown } from './ui/widgets.js';
import { words } from './words/index.js';

/** @typedef {import('./routes.js').Route} Route */

const phoneMenu = untilNavigation(() => ({ isOpen: false }));
let hasShownPage = false;

/** @type {(label: string, name: import('./lib/preferences.js').Preference, choices: Record<string, string>) => View} */
const preference = (label, name, choices) =>
  select(label, name, choices, preferences[name], {
    onchange: (/** @type {{target: HTMLSelectElement}} */ { target }) => setPreference(name, target.value),
  });

/** @type {(offered: Route[], current?: Route) => View} */
function sidebar(offered, current) {
  const menu = phoneMenu();
  const onclick = () => {
    menu.isOpen = !menu.isOpen;
    redraw();
  };
  return h('aside', {},
    h('a.brand', { href: address(offered[0]?.path ?? '') }, icon('logo'), 'Keel'),
    h('button.menu', { type: 'button', 'aria-expanded': String(menu.isOpen), onclick }, words.menu),
    h('nav', { 'aria-label': words.menu }, offered.map((route) =>
      h('a', { key: route.path, href: address(route.path), 'aria-current': route === current && 'page' },
        icon(route.name), words[route.name]))),
    h('div.preferences', {},
      preference(words.language, 'language', { en: 'English', zh: '简体中文' }),
      preference(words.theme, 'theme', words.themes),
      preference(words.timeZone, 'zone', { local: localZoneName(), utc: 'UTC' })));
}

function refreshStatus() {
  if (pause.byButton) return badge(words.paused, 'warn');
  if (pause.bySelection) return badge(words.pausedBySelection, 'warn');
  return outages().length > 0 ? badge(words.retrying, 'bad') : badge(words.refreshing, 'good');
}

function statusBar() {
  const { node, version, user } = me().answer?.data ?? {};
  const identity = [node, version && `Keel ${version}`, user && words.signedInAs(user)];
  return h('div.status', {},
    h('span.identity', {}, identity.filter(Boolean).join(' · ')),
    h('span', { role: 'status' }, refreshStatus()),
    h('button', { type: 'button', onclick: togglePause }, pause.byButton ? words.resume : words.pause));
}

/** @type {(route: Route, page: Page) => View} */
function content(route, { subject, actions, body }) {
  document.title = `${spelledOut(subject ?? words[route.name])} · Keel`;
  // A reader of the screen learns of the new page, and Tab goes on from its top.
  const after = (/** @type {HTMLElement} */ heading, /** @type {boolean} */ isNew) => {
    if (isNew && hasShownPage) {
      heading.focus();
      scrollTo(0, 0);
    }
    hasShownPage = true;
  };
  return h('div.stack', { key: `${route.path} ${subject}` },
    h('header.heading', {},
      h('div', {},
        subject && link(words[route.name], route.path),
        h('h1', { tabindex: -1, after }, subject ?? words[route.name])),
      h('div.actions', {}, actions)),
    body);
}

export function shell() {
  document.documentElement.lang = preferences.language === 'zh' ? 'zh-Hans' : 'en';
  document.documentElement.dataset.theme = preferences.theme;
  const rights = rightsOn();
  const offered = routes.filter(({ needs }) => rights.maySome(needs));
  const { page, query } = here();
  const route = offered.find(({ path }) => path === page);
  if (!route && offered[0]) go(address(offered[0].path), { replaces: true });
  const main = route ? content(route, route.page(query)) : shown(rights.allowed, () => empty(words.notAllowed));
  const overlays = dialogs();
  const alert = banner();
  // Following the link would replace the view's address.
  const skip = (/** @type {Event} */ event) => {
    event.preventDefault();
    document.querySelector('h1')?.focus();
  };
  return [
    h('a.skip', { href: location.hash, onclick: skip }, words.skipToContent),
    sidebar(offered, route),
    h('div.page', {}, h('header.top', {}, statusBar(), h('div', { role: 'alert' }, alert)), h('main', {}, main)),
    overlays,
  ];
}
