// The fields with which messages are chosen.

import { untilNavigation } from '../lib/address.js';
import { h, redraw } from '../lib/dom.js';
import { get } from '../lib/resources.js';
import { words } from '../words/index.js';
import { field, select } from './forms.js';

const typedTopic = untilNavigation(() => ({ text: '' }));

/**
 * A field that suggests the topics whose names hold what has been typed.
 * @type {(value: string | undefined, isRequired: boolean) => View}
 */
export function topicField(value, isRequired) {
  const typed = typedTopic();
  /** @type {Resource<TopicRow[]> | undefined} */
  const matches = typed.text ? get('/api/topics', { filter: typed.text, count: 20 }, { everyMs: Infinity }) : undefined;
  const oninput = (/** @type {{target: HTMLInputElement}} */ { target }) => {
    typed.text = target.value;
    redraw();
  };
  const placeholder = isRequired ? undefined : words.allTopics;
  return [
    field(words.topic, 'topic', { value, required: isRequired, placeholder, list: 'topics', oninput }),
    h('datalist', { id: 'topics' }, matches?.answer?.data.map(({ topic }) => h('option', { value: topic }))),
  ];
}

/** @param {Query} query */
export const filterFields = ({ filter, filter_type: type }) => [
  select(words.filterBy, 'filter_type', { tag: words.tag, sql92: 'SQL92' }, type),
  field(words.expression, 'filter', { value: filter, placeholder: words.allMessages }),
];

/** @type {(text: Typed['text']) => Arguments} */
export const typedFilter = (text) => (text('filter') ? { filter: text('filter'), filter_type: text('filter_type') } : {});
