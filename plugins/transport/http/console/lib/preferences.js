// The reader's language, theme and time zone. The browser keeps them, so an address does not.

import { redrawAndResetForms } from './dom.js';

const defaults = { language: navigator.language.startsWith('zh') ? 'zh' : 'en', theme: 'system', zone: 'local' };

/** @typedef {keyof typeof defaults} Preference */

export const preferences = { ...defaults };

try {
  for (const name of /** @type {Preference[]} */ (Object.keys(defaults))) {
    preferences[name] = localStorage.getItem(name) || defaults[name];
  }
} catch {
  // A browser that blocks storage gets the defaults.
}

/** @type {(name: Preference, value: string) => void} */
export function setPreference(name, value) {
  preferences[name] = value;
  redrawAndResetForms();
  try {
    localStorage.setItem(name, value);
  } catch {
    // It then lasts until the page is closed.
  }
}
