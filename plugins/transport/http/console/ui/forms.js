// Labelled fields, and reading what was typed into them.

import { go } from '../lib/address.js';
import { h } from '../lib/dom.js';
import { wallClock, zoneName } from '../lib/formats.js';
import { refreshAll } from '../lib/resources.js';

/** @type {(label: string, control: View, hint?: string) => View} */
const labelled = (label, control, hint) =>
  h('label.field', { key: label }, h('span', {}, label), control, hint && h('small', {}, hint));

/** @type {(label: string, name: string, props?: Props, hint?: string) => View} */
export const field = (label, name, props = {}, hint) =>
  labelled(label, h('input', { name, autocomplete: 'off', autocapitalize: 'off', spellcheck: 'false', ...props }), hint);

/** @type {(label: string, name: string, at?: number, props?: Props) => View} */
export const timeField = (label, name, at, props = {}) =>
  field(`${label} (${zoneName()})`, name, {
    type: 'datetime-local',
    step: 1,
    // The API takes 13 digits of milliseconds.
    min: '2001-09-11T00:00',
    max: '2286-01-01T00:00',
    value: at ? wallClock(at) : undefined,
    ...props,
  });

/** @type {(label: string, name: string, rows: number, hint?: string) => View} */
export const textArea = (label, name, rows, hint) =>
  labelled(label, h('textarea', { name, rows, spellcheck: 'false' }), hint);

/** @type {(label: string, name: string, choices: Record<string, string>, chosen?: string, props?: Props) => View} */
export function select(label, name, choices, chosen = Object.keys(choices)[0], props = {}) {
  const options = Object.entries(choices).map(([value, text]) => h('option', { value, selected: value === chosen }, text));
  return labelled(label, h('select', { name, ...props }, options));
}

/** @type {(label: string, name: string, checked: boolean, props?: Props) => View} */
export const checkbox = (label, name, checked, props = {}) =>
  h('label.check', { key: label }, h('input', { type: 'checkbox', name, checked, ...props }), label);

/** @type {(label: string, name: string, value: string, checked: boolean, props?: Props) => View} */
export const radio = (label, name, value, checked, props = {}) =>
  checkbox(label, name, checked, { type: 'radio', value, ...props });

/** @type {(legend: string, ...fields: View[]) => View} */
export const fieldset = (legend, ...fields) => h('fieldset', {}, h('legend', {}, legend), fields);

export const pair = (/** @type {View[]} */ ...fields) => h('div.pair', {}, fields);

/** @typedef {HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement} Control */

/** @param {Control} control */
function isEdited(control) {
  if (control instanceof HTMLSelectElement) return !control.selectedOptions[0]?.defaultSelected;
  if (control instanceof HTMLInputElement && control.type === 'checkbox') return control.checked !== control.defaultChecked;
  return control.value !== control.defaultValue;
}

/** @param {Control} control */
function valueOf(control) {
  if (control instanceof HTMLInputElement && control.type === 'checkbox') return control.checked;
  return control.type === 'number' && control.value !== '' ? Number(control.value) : control.value;
}

/**
 * @param {HTMLFormElement} form
 * @returns {Typed}
 */
export function typedInto(form) {
  const data = new FormData(form);
  const controls = /** @type {Control[]} */ ([...form.querySelectorAll('[name]')]);
  return {
    text: (name) => String(data.get(name) ?? ''),
    edited: Object.fromEntries(controls.filter(isEdited).map((control) => [control.name, valueOf(control)])),
  };
}

/**
 * A form that leads to an address. Only its own fields make up that address.
 * @type {(action: string, fields: View, addressOf: (text: Typed['text']) => string) => View}
 */
export function searchForm(action, fields, addressOf) {
  const onsubmit = (/** @type {SubmitEvent & {target: HTMLFormElement}} */ event) => {
    event.preventDefault();
    const { text } = typedInto(event.target);
    go(addressOf((name) => text(name).trim()));
    // The same search may find more by now.
    refreshAll();
  };
  return h('form.search', { role: 'search', onsubmit }, fields, h('button.primary', {}, action));
}
