// The parts that pages are made of.

import { address, here } from '../lib/address.js';
import { h } from '../lib/dom.js';
import { time, unknown } from '../lib/formats.js';
import { isNodeSilent } from '../lib/session.js';
import { words } from '../words/index.js';

/** @type {(text: View, page: string, query?: Arguments) => View} */
export const link = (text, page, query) => h('a', { href: address(page, query) }, text);

export const topicLink = (/** @type {{topic: string}} */ { topic }) => link(topic, 'topics', { topic });

export const groupLink = (/** @type {{group: string}} */ { group }) => link(group, 'groups', { group });

/** @type {(text: string, page: string, query?: Arguments) => View} */
export const linkButton = (text, page, query) => h('a.button', { key: text, href: address(page, query) }, text);

/** @type {(text: string, onclick: () => void, kind?: 'plain' | 'primary' | 'danger') => View} */
export const button = (text, onclick, kind = 'plain') =>
  h(`button.${kind}`, { key: text, type: 'button', onclick }, text);

/** @type {(text: string, tone?: Tone) => View} */
export const badge = (text, tone = 'neutral') => h(`span.badge.${tone}`, {}, text);

export const faint = (/** @type {View} */ text) => h('span.faint', {}, text);

export const code = (/** @type {View} */ text) => h('code', {}, text);

export const note = (/** @type {View} */ text) => h('p.note', {}, text);

export const empty = (/** @type {View} */ text) => h('p.empty', {}, text);

export const failure = (/** @type {string} */ text) => h('p.failure', { role: 'alert' }, text);

/** One line, which is cut off where it is too long. */
export const clipped = (/** @type {string} */ text) => h('span.clipped', {}, text.slice(0, 200) || faint(unknown));

/** A broker's sentence, in which `this` is a command. */
export const sentence = (/** @type {string} */ text) =>
  text.split(/`([^`]+)`/).map((part, index) => (index % 2 === 1 ? code(part) : part));

/** @type {(title: string, body: View, aside?: View) => View} */
export const card = (title, body, aside) =>
  h('section.card', { key: title }, title && h('header', {}, h('h2', {}, title), aside), body);

export const sideBySide = (/** @type {View[]} */ ...cards) => h('div.side-by-side', {}, cards);

/** @param {[string, View][]} pairs */
export const figures = (pairs) =>
  h('dl.figures', {}, pairs.map(([name, value]) => h('div', {}, h('dt', {}, name), h('dd', {}, value))));

/** @param {[string, View][]} pairs */
export const facts = (pairs) =>
  h('dl.facts', {}, pairs.map(([name, value]) => [h('dt', {}, name), h('dd', {}, value || faint(unknown))]));

/** @type {(choices: Record<string, string>, chosen: string, addressOf: (choice: string) => string) => View} */
const choiceLinks = (choices, chosen, addressOf) =>
  Object.entries(choices).map(([choice, text]) =>
    h('a', { key: choice, href: addressOf(choice), 'aria-current': choice === chosen && 'true' }, text));

/** @type {(label: string, ...rest: Parameters<typeof choiceLinks>) => View} */
export const switcher = (label, ...rest) => h('nav.switcher', { 'aria-label': label }, choiceLinks(...rest));

/**
 * Shows the tab that the address names, or else the first.
 * @param {Record<string, false | [title: string, view: () => View]>} all
 * @param {Arguments} kept What stays in the address when the tab changes.
 * @param {string} [wanted]
 */
export function tabs(all, kept, wanted = here().query.tab) {
  const offered = Object.entries(all).flatMap(([name, tab]) => (tab ? [{ name, title: tab[0], view: tab[1] }] : []));
  const chosen = offered.find(({ name }) => name === wanted) ?? offered[0];
  const titles = Object.fromEntries(offered.map(({ name, title }) => [name, title]));
  return chosen && [
    h('nav.tabs', { 'aria-label': words.views },
      choiceLinks(titles, chosen.name, (tab) => address(here().page, { ...kept, tab }))),
    h('div.stack', { key: chosen.name }, chosen.view()),
  ];
}

/**
 * Shows a resource's answer, or why there is none. An answer that could not be renewed is marked as old.
 * @type {<T>(resource: Resource<T>, view: (data: T, answer: Answer<T>) => View, meanwhile?: string) => View}
 */
export function shown({ answer, answeredAt, error }, view, meanwhile = words.loading) {
  if (!answer && !error) return h('p.empty', { 'aria-busy': 'true' }, meanwhile);
  if (!answer) return error?.isOutage ? empty(words.waitingForAnswer) : failure(error?.message ?? '');
  const isOld = answeredAt > 0 && (Boolean(error) || isNodeSilent());
  return h('div.answer', { 'data-old': isOld, 'aria-busy': answeredAt === 0 && 'true' },
    isOld && h('p.old', {}, words.oldFigures(time(answeredAt))),
    answer.absent && h('p.old', {}, words.lacksPartOf(answer.absent)),
    view(answer.data, answer));
}

/**
 * Shows the view only to a user who may use the operation.
 * @type {(rights: Rights, operation: string, view: () => View) => View}
 */
export function ifAllowed(rights, operation, view) {
  return rights.may(operation) ? view() : shown(rights.allowed, () => empty(words.notAllowed));
}
