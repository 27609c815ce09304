// Changing a broker group's master, and forgetting a member that is gone.

import { post } from '../lib/api.js';
import { memberName } from '../ui/banner.js';
import { openDialog } from '../ui/dialog.js';
import { note } from '../ui/widgets.js';
import { words } from '../words/index.js';

/** @param {Replica} target */
export const transferLeadership = ({ broker, replica = 0 }) => openDialog(() => ({
  title: words.askTransfer(broker, replica),
  body: note(words.transferNote),
  action: words.transfer,
  async submit() {
    /** @type {{replica: number}} */
    const leader = await post('/api/transfer', { broker, to: replica });
    return words.transferred(broker, leader.replica);
  },
}));

/** @param {Replica} member With no replica, it is a whole broker group. */
export const forgetMember = (member) => openDialog(() => ({
  title: words.askForget(memberName(member)),
  body: note(words.forgetWarning),
  action: words.forget,
  isDestructive: true,
  async submit() {
    await post('/api/forget', { broker: member.broker, replica: member.replica });
    return words.forgotten;
  },
}));
