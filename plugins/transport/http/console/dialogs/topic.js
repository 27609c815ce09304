// Creating, changing, purging and deleting a topic.

import { address, go } from '../lib/address.js';
import { post } from '../lib/api.js';
import { count } from '../lib/formats.js';
import { get } from '../lib/resources.js';
import { openDialog } from '../ui/dialog.js';
import { field, pair, select } from '../ui/forms.js';
import { facts, note, shown } from '../ui/widgets.js';
import { words } from '../words/index.js';

/** @type {(topic: string) => Resource<Topic>} */
export const topicSummary = (topic) => get('/api/topics', { topic, brief: true });

/** @param {TopicSettings} [now] */
function settingFields(now) {
  const limits = { type: 'number', min: 1, max: 1024, required: true };
  const retention = now?.retention_from === 'log' ? undefined : now?.retention;
  return [
    pair(
      field(words.queuesOnEach, 'queues', { ...limits, value: now?.read_queues ?? 8 }),
      now && field(words.writeQueues, 'write_queues', { ...limits, value: now.write_queues })),
    pair(
      select(words.messageType, 'message_type', words.messageTypes, now?.message_type ?? 'mixed'),
      select(words.access, 'access', words.accesses, now?.access)),
    pair(
      field(words.retention, 'retention', { value: retention ?? undefined }, words.retentionHint),
      field(words.retentionSize, 'retention_size', { value: now?.retention_size ?? undefined }, words.sizeHint)),
  ];
}

export const createTopic = () => openDialog(() => ({
  title: words.createTopic,
  body: [field(words.name, 'topic', { required: true }), settingFields()],
  action: words.create,
  async submit({ text, edited }) {
    const topic = text('topic').trim();
    await post('/api/topics/create', { ...edited, topic, only_new: true });
    go(address('topics', { topic }));
    return words.createdTopic(topic);
  },
}));

/** @param {Topic} about */
export const editTopic = ({ topic, settings }) => openDialog(() => ({
  title: words.editTopic(topic),
  body: [settingFields(settings[0]), note(words.queueCountNote)],
  action: words.save,
  canForce: true,
  async submit({ edited }, force) {
    if (Object.keys(edited).length === 0) return words.nothingChanged;
    // Only a retention can be emptied.
    const changes = Object.entries(edited).map(([name, value]) => [name, value === '' ? 'default' : value]);
    await post('/api/topics/update', { ...Object.fromEntries(changes), topic, force });
    return words.saved(topic);
  },
}));

/** @type {(topic: string, warning: string) => {body: View, isDestructive: true, isIncomplete: boolean}} */
function whatGoes(topic, warning) {
  /** @type {Resource<Topic>} */
  const summary = get('/api/topics', { topic, brief: true, retries: true });
  const amounts = shown(summary, (about) => facts([
    [words.messages, count(about.messages)],
    [words.unreadBySlowest, count(about.unread)],
    [words.retriesAtMost, count(about.retries)],
    [words.timers, count(about.timers)],
    [words.transactions, count(about.transactions)],
    [words.groups, count(about.group_count)],
  ]));
  return { body: [note(warning), amounts], isDestructive: true, isIncomplete: !summary.answer || Boolean(summary.error) };
}

/** @param {string} topic */
export const purgeTopic = (topic) => openDialog(() => ({
  ...whatGoes(topic, words.purgeWarning),
  title: words.askPurge(topic),
  action: words.purge,
  async submit() {
    /** @type {{messages: number, timers: number, transactions: number}} */
    const gone = await post('/api/purge', { topic });
    return words.purged(count(gone.messages), count(gone.timers), count(gone.transactions));
  },
}));

/** @param {string} topic */
export const deleteTopic = (topic) => openDialog(() => ({
  ...whatGoes(topic, words.deleteTopicWarning),
  title: words.askDeleteTopic(topic),
  action: words.delete,
  async submit() {
    await post('/api/topics/delete', { topic });
    go(address('topics'));
    return words.deleted(topic);
  },
}));
