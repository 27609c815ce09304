// Sending a test message.

import { post } from '../lib/api.js';
import { rightsOn } from '../lib/session.js';
import { messageLink } from '../ui/columns.js';
import { openDialog } from '../ui/dialog.js';
import { field, pair, textArea } from '../ui/forms.js';
import { code } from '../ui/widgets.js';
import { words } from '../words/index.js';

/** @param {string} typed A name=value on each line. */
function parseProperties(typed) {
  /** @type {Map<string, string>} */
  const properties = new Map();
  for (const line of typed.split('\n').filter((one) => one.trim())) {
    const at = line.indexOf('=');
    const name = line.slice(0, Math.max(at, 0)).trim();
    if (!name) throw new Error(words.notAProperty(line));
    if (properties.has(name)) throw new Error(words.repeatedProperty(name));
    properties.set(name, line.slice(at + 1));
  }
  return Object.fromEntries(properties);
}

/** @type {(topic?: string, type?: string | null) => void} */
export const sendMessage = (topic, type) => openDialog(() => {
  const rights = rightsOn({ topic });
  return {
    title: topic ? words.sendTo(topic) : words.sendMessage,
    body: [
      !topic && field(words.topic, 'topic', { required: true }),
      textArea(words.body, 'body', 6),
      pair(field(words.tag, 'tag'), field(words.keys, 'keys', {}, words.keysHint)),
      pair(
        field(words.messageGroup, 'message_group', { required: type === 'fifo' }),
        field(words.delaySeconds, 'delay', { type: 'number', min: 1, required: type === 'delay' })),
      type === 'lite' && field(words.liteTopic, 'lite_topic', { required: true }),
      textArea(words.properties, 'properties', 2, words.propertiesHint),
    ],
    action: words.send,
    async submit({ text }) {
      const message = {
        body: text('body'),
        tag: text('tag'),
        keys: text('keys').split(' ').filter(Boolean),
        message_group: text('message_group'),
        properties: { ...parseProperties(text('properties')), __LITE_TOPIC: text('lite_topic') || undefined },
      };
      /** @type {[{id: string, topic: string}]} */
      const [receipt] = await post('/api/send', {
        topic: topic ?? text('topic').trim(),
        messages: [message],
        delay_ms: Number(text('delay')) * 1000 || undefined,
      });
      const mayRead = rights.may('GET /api/messages');
      return [words.sentMessage, ' ', mayRead ? messageLink(receipt.id, { topic: receipt.topic }) : code(receipt.id)];
    },
  };
});
