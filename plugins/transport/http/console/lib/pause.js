// Whether figures are being refreshed. They would otherwise change under a reader who copies them.

import { redraw } from './dom.js';

export const pause = { byButton: false, bySelection: false };

export const isPaused = () => pause.byButton || pause.bySelection;

export function togglePause() {
  pause.byButton = !pause.byButton;
  redraw();
}

export function watchSelection() {
  const check = () => {
    const hasSelection = getSelection()?.isCollapsed === false;
    if (hasSelection !== pause.bySelection) redraw();
    pause.bySelection = hasSelection;
  };
  document.addEventListener('selectionchange', check);
  // A selection that goes with its page ends without an event.
  new MutationObserver(check).observe(document.body, { childList: true, subtree: true });
}
