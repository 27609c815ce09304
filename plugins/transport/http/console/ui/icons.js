import { h } from '../lib/dom.js';

const paths = {
  logo: 'M2 5h20c-1 4-4 6-7.5 6.5l-1 8.5h-3l-1-8.5C6 11 3 9 2 5z',
  overview: 'M3 12h4l3-8 4 16 3-8h4',
  topics: 'M12 3l9 5-9 5-9-5zM3 12l9 5 9-5M3 16l9 5 9-5',
  groups: 'M3 9h6v6H3zM16 3h5v5h-5zM16 16h5v5h-5zM9 12h4M16 5.5h-3v13h3',
  messages: 'M3 5h18v14H3zM3 6l9 7 9-7',
  deadLetters: 'M3 4h18v4H3zM5 8v12h14V8M10 12l4 4M14 12l-4 4',
  timers: 'M12 3a9 9 0 100 18 9 9 0 000-18zM12 7v5l3 2',
  transactions: 'M4 8h16l-4-4M20 16H4l4 4',
  cluster: 'M3 4h18v6H3zM3 14h18v6H3zM7 7h.1M7 17h.1',
  doctor: 'M9 3h6v6h6v6h-6v6H9v-6H3V9h6z',
  plugins: 'M9 3v4M15 3v4M6 7h12v4a6 6 0 01-12 0zM12 17v4',
  users: 'M12 4a4 4 0 100 8 4 4 0 000-8zM4 21a8 6 0 0116 0',
  good: 'M12 3a9 9 0 100 18 9 9 0 000-18zM8 12l3 3 5-6',
  bad: 'M12 3l10 17H2zM12 10v4M12 17h.1',
};

/** @typedef {keyof typeof paths} IconName */

export const icon = (/** @type {IconName} */ name) =>
  h('svg.icon', { viewBox: '0 0 24 24', 'aria-hidden': 'true' }, h('path', { d: paths[name] }));
