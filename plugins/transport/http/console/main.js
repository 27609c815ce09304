// The console is one function from the address and the latest answers to a view. Whatever changes
// one of those calls `redraw`, and only the differences reach the page.

import { watchAddress } from './lib/address.js';
import { mount, redraw } from './lib/dom.js';
import { watchSelection } from './lib/pause.js';
import { keepRefreshing, trackResources } from './lib/resources.js';
import { shell } from './shell.js';
import { closeDialog } from './ui/dialog.js';

mount(document.body, () => trackResources(shell));
watchAddress(closeDialog);
watchSelection();
keepRefreshing();
// Charts are painted, so they do not follow the style sheet by themselves.
matchMedia('(prefers-color-scheme: dark)').addEventListener('change', redraw);
