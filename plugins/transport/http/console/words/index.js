// Every text that the console itself says. Errors and the doctor's evidence come from the brokers.

import { preferences } from '../lib/preferences.js';
import { en } from './en.js';
import { zh } from './zh.js';

/** The words of the language that is chosen at the moment when one is read. */
export const words = new Proxy(en, {
  get: (english, name) => Reflect.get(preferences.language === 'zh' ? zh : english, name),
});

/**
 * Translates a value of the API. One that a newer broker has added is shown as it is.
 * @type {(names: Record<string, string>, value: string) => string}
 */
export const translated = (names, value) => (Object.hasOwn(names, value) && names[value]) || value;
