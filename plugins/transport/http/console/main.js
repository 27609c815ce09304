import { pages } from './pages.js';
import { element, faint, failure } from './widgets.js';

const refreshMs = 2000;
let leaving = new AbortController();

// Shows what `load` gives, and with `repeats`, again and again until the page is left.
function loaded(load, repeats = false, meanwhile = 'Loading…') {
  const { signal } = leaving;
  const place = element('div', { className: 'stack' }, faint(meanwhile));
  const fill = async () => {
    if (signal.aborted) return;
    const parts = await load().catch(failure);
    // Replacing it would take away what the reader is selecting.
    if (getSelection().isCollapsed || !place.contains(getSelection().anchorNode)) {
      place.replaceChildren(...[parts].flat());
    }
    if (repeats) setTimeout(fill, refreshMs);
  };
  fill();
  return place;
}

function show() {
  leaving.abort();
  leaving = new AbortController();
  const [named, query] = location.hash.slice(1).split('?');
  const name = Object.hasOwn(pages, named) ? named : 'overview';
  for (const entry of document.querySelectorAll('nav a:not(.brand)')) {
    entry.ariaCurrent = String(entry.hash === `#${name}`);
  }
  const [title, ...parts] = pages[name](Object.fromEntries(new URLSearchParams(query)), loaded);
  document.title = `${title} · Keel`;
  document.querySelector('main').replaceChildren(element('div', {}, element('h1', {}, title), ...parts));
}

const { dataset } = document.documentElement;
dataset.theme = localStorage.theme ?? '';
document.querySelector('#theme').onclick = () => {
  const isDark = dataset.theme ? dataset.theme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
  localStorage.theme = dataset.theme = isDark ? 'light' : 'dark';
};
addEventListener('hashchange', show);
show();
