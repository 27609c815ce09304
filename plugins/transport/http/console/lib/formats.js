// Numbers, sizes, durations and times as text. What is unknown is a dash.

import { words } from '../words/index.js';
import { preferences } from './preferences.js';

export const unknown = '–';

const whole = new Intl.NumberFormat('en', { maximumFractionDigits: 0 });
const fractional = new Intl.NumberFormat('en', { maximumSignificantDigits: 2 });

/** @type {<T>(format: (value: T) => string) => (value: T | null | undefined) => string} */
const ifKnown = (format) => (value) => (value === null || value === undefined ? unknown : format(value));

export const count = ifKnown((/** @type {number} */ value) => (value < 10 ? fractional : whole).format(value));

export const size = ifKnown((/** @type {number} */ bytes) => {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(bytes, 1)) / 10));
  return `${(bytes / 1024 ** power).toFixed(power > 0 ? 1 : 0)} ${['B', 'KiB', 'MiB', 'GiB', 'TiB'][power]}`;
});

export const duration = ifKnown((/** @type {number} */ seconds) => {
  const { units } = words;
  if (seconds > 0 && seconds < 0.001) return `${count(seconds * 1e6)} ${units.microseconds}`;
  if (seconds > 0 && seconds < 1) return `${count(seconds * 1000)} ${units.milliseconds}`;
  if (seconds < 60) return `${count(seconds)} ${units.seconds}`;
  const part = (/** @type {number} */ length, /** @type {number} */ limit) => Math.floor(seconds / length) % limit;
  if (seconds < 3600) return `${part(60, 60)} ${units.minutes} ${part(1, 60)} ${units.seconds}`;
  if (seconds < 86_400) return `${part(3600, 24)} ${units.hours} ${part(60, 60)} ${units.minutes}`;
  return `${part(86_400, Infinity)} ${units.days} ${part(3600, 24)} ${units.hours}`;
});

/** @param {Date} date */
const minutesAheadOfUtc = (date) => (preferences.zone === 'utc' ? 0 : -date.getTimezoneOffset());

/**
 * The time on a clock in the chosen zone, as in "2027-03-01T08:00:00". Time fields take this form.
 * @param {string | number} at
 */
export function wallClock(at) {
  const date = new Date(at);
  return new Date(date.getTime() + minutesAheadOfUtc(date) * 60_000).toJSON()?.slice(0, 19) ?? '';
}

/** @param {string} typed A time field's value. The result is in milliseconds since 1970. */
export const parseWallClock = (typed) => Date.parse(preferences.zone === 'utc' ? `${typed}Z` : typed);

export const localZoneName = () => Intl.DateTimeFormat().resolvedOptions().timeZone;

export const zoneName = () => (preferences.zone === 'utc' ? 'UTC' : localZoneName());

export const time = ifKnown((/** @type {string | number} */ at) => {
  const ahead = minutesAheadOfUtc(new Date(at));
  const [hours, minutes] = [Math.floor(Math.abs(ahead) / 60), Math.abs(ahead) % 60];
  const offset = `${ahead < 0 ? '−' : '+'}${hours}${minutes > 0 ? `:${minutes}` : ''}`;
  return `${wallClock(at).replace('T', ' ')} UTC${ahead === 0 ? '' : offset}`;
});

/** @type {<T>(rows: T[], pick: (row: T) => number | null | undefined) => number} */
export const sum = (rows, pick) => rows.reduce((total, row) => total + (pick(row) ?? 0), 0);

/** @param {string} typed Entries with commas or spaces between them. */
export const parseList = (typed) => typed.split(/[,\s]+/).filter(Boolean);
