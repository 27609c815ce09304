// The one modal dialog, through which every change goes, and the notice of what a change has done.

import { ApiError } from '../lib/api.js';
import { h, redraw } from '../lib/dom.js';
import { refreshAll } from '../lib/resources.js';
import { words } from '../words/index.js';
import { typedInto } from './forms.js';
import { button, failure } from './widgets.js';

const noticeMs = 10_000;

/**
 * @typedef {object} Dialog
 * @property {string} title
 * @property {View} body
 * @property {string} action The text of the button that submits.
 * @property {boolean} [isDestructive]
 * @property {boolean} [isIncomplete] It cannot say yet what it would do, so it cannot be submitted.
 * @property {boolean} [canForce] After a refusal that `force` overrides, it offers to go on.
 * @property {(typed: Typed, force: boolean) => Promise<View>} submit Gives the notice, or nothing to stay open.
 */

/** @typedef {{describe: () => Dialog, isBusy?: boolean, error?: Error}} OpenDialog */

/** @type {OpenDialog | undefined} */
let current;
/** @type {View} */
let notice;
let noticeTimer = 0;

/** @param {() => Dialog} describe It is called for each drawing, so it may use resources. */
export function openDialog(describe) {
  current = { describe };
  redraw();
}

export function closeDialog() {
  current = undefined;
  redraw();
}

/** @type {(view: View, lastsMs?: number) => void} */
function showNotice(view, lastsMs) {
  notice = view;
  clearTimeout(noticeTimer);
  if (lastsMs) noticeTimer = setTimeout(showNotice, lastsMs, undefined);
  redraw();
}

/** @type {(open: OpenDialog, dialog: Dialog, typed: Typed, force: boolean) => Promise<void>} */
async function submit(open, dialog, typed, force) {
  Object.assign(open, { isBusy: true, error: undefined });
  redraw();
  try {
    const outcome = await dialog.submit(typed, force);
    if (outcome) showNotice(outcome, noticeMs);
    if (outcome && current === open) closeDialog();
  } catch (error) {
    open.error = /** @type {Error} */ (error);
    // The reader has left the dialog, and must still learn of the failure.
    if (current !== open) showNotice(failureOf(open.error));
  }
  open.isBusy = false;
  refreshAll();
}

/** @param {Error} error */
const failureOf = (error) =>
  failure(error instanceof ApiError && error.isOutage ? `${error.message} ${words.outcomeUnknown}` : error.message);

/** @param {OpenDialog} open */
function content(open) {
  const dialog = open.describe();
  const { error, isBusy } = open;
  const offersForce = Boolean(dialog.canForce) && error instanceof ApiError && error.kind === 'conflict';
  const onsubmit = (/** @type {SubmitEvent & {target: HTMLFormElement}} */ event) => {
    event.preventDefault();
    if (!open.isBusy) submit(open, dialog, typedInto(event.target), event.submitter?.id === 'force');
  };
  // A refusal was about other values, so it must not be overridden for these.
  const oninput = () => {
    open.error = undefined;
    redraw();
  };
  // Enter must not destroy anything by accident, so there the focus starts on Cancel.
  const after = (/** @type {HTMLElement} */ form, /** @type {boolean} */ isNew) => {
    const owner = form.closest('dialog');
    if (!owner?.open) owner?.showModal();
    const first = form.querySelector(dialog.isDestructive ? 'footer button' : '[name], footer button');
    if (isNew && first instanceof HTMLElement) first.focus();
  };
  return h('form', { key: dialog.title, onsubmit, oninput, after, 'aria-busy': isBusy && 'true' },
    h('h2', { id: 'dialog-title' }, dialog.title),
    h('div.stack', {}, dialog.body),
    error && failureOf(error),
    h('footer', {},
      button(words.cancel, closeDialog),
      h(dialog.isDestructive ? 'button.danger' : 'button.primary', { disabled: dialog.isIncomplete || offersForce },
        isBusy ? words.working : dialog.action),
      offersForce && h('button.danger', { key: 'force', id: 'force' }, words.goOnAnyway)));
}

export const dialogs = () => [
  h('dialog', {
    'aria-labelledby': 'dialog-title',
    oncancel: closeDialog,
    after: (/** @type {HTMLDialogElement} */ element) => current || element.close(),
  }, current && content(current)),
  h('div.notices', { role: 'status' },
    notice && h('div.notice', {}, h('div', {}, notice), button(words.dismiss, () => showNotice(undefined)))),
];
