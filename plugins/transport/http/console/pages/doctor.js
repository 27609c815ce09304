// The doctor's findings, each with its evidence and its fix.

import { findingColumns } from '../ui/columns.js';
import { tableList } from '../ui/lists.js';
import { card, tabs } from '../ui/widgets.js';
import { words } from '../words/index.js';

/** The doctor looks twice, 12 s apart. */
export const watchOptions = { everyMs: 30_000, timeoutMs: 60_000 };

/** @param {boolean} quick */
const findings = (quick) => card('', tableList({
  label: words.doctor,
  path: '/api/doctor',
  query: { quick },
  options: quick ? { everyMs: 5000 } : watchOptions,
  columns: findingColumns(),
  key: ({ problem, subject }) => `${problem} ${subject}`,
  whenEmpty: quick ? words.noProblemsAtOnce : words.noProblems,
  meanwhile: quick ? words.loading : words.watching,
}));

/** @returns {Page} */
export const doctorPage = () => ({
  body: tabs({ quick: [words.atOnce, () => findings(true)], watch: [words.afterWatching, () => findings(false)] }, {}),
});
