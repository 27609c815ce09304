// Describes elements, and brings the page in line with a description. Elements that stay are not
// replaced, so they keep their focus, typed text, selection and scroll position. Every text enters
// the page as a text node, so nothing in a message can become markup.

/** @type {WeakMap<Node, {identity: string, props: Props}>} */
const drawn = new WeakMap();
/** @type {(() => void)[]} */
const afterDrawing = [];
let draw = () => {};
let isScheduled = false;

/**
 * @param {string} selector A tag and its classes, as in "p.faint".
 * @param {Props} props
 * @param {View[]} children
 * @returns {Tag}
 */
export const h = (selector, props = {}, ...children) => ({ selector, props, children });

/**
 * Spells out the characters that cannot be seen, or that would reverse the text around them.
 * @param {string} text
 */
export const spelledOut = (text) =>
  text.replace(/(?![\t\n\r])[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu, (character) => {
    const code = character.charCodeAt(0).toString(16);
    return code.length > 2 ? `\\u${code.padStart(4, '0')}` : `\\x${code.padStart(2, '0')}`;
  });

/** @type {(view: View) => (Tag | string)[]} */
const flattened = (view) => (Array.isArray(view) ? view.flatMap(flattened) : view ? [view] : []);

/** @param {Tag | string} view */
function create(view) {
  if (typeof view === 'string') return new Text();
  const [tag = '', ...classes] = view.selector.split('.');
  const element = ['svg', 'path'].includes(tag)
    ? document.createElementNS('http://www.w3.org/2000/svg', tag)
    : document.createElement(tag);
  element.classList.add(...classes);
  return element;
}

/** @type {(element: Element, before: Props, props: Props) => void} */
function patchProps(element, before, props) {
  for (const name of Object.keys({ ...before, ...props })) {
    const value = props[name];
    if (name === 'key' || name === 'after') continue;
    if (name.startsWith('on') || name.startsWith('.')) Reflect.set(element, name.replace('.', ''), value ?? null);
    else if (value === undefined || value === false) element.removeAttribute(name);
    else if (value !== before[name]) element.setAttribute(name, value === true ? '' : String(value));
  }
}

/** @type {(node: Element | Text, identity: string, view: Tag | string) => void} */
function patch(node, identity, view) {
  const before = drawn.get(node);
  drawn.set(node, { identity, props: typeof view === 'string' ? {} : view.props });
  if (typeof view === 'string') {
    const text = spelledOut(view);
    if (node.nodeValue !== text) node.nodeValue = text;
  } else if (node instanceof Element) {
    patchChildren(node, view.children);
    patchProps(node, before?.props ?? {}, view.props);
    const { after } = view.props;
    if (after) afterDrawing.push(() => after(node, !before));
  }
}

/**
 * A child is the same as before if it has the same selector and key, and as many such before it.
 * @type {(parent: Element, views: View) => void}
 */
function patchChildren(parent, views) {
  const children = /** @type {(Element | Text)[]} */ ([...parent.childNodes]);
  const existing = new Map(children.map((node) => [drawn.get(node)?.identity, node]));
  /** @type {Map<string, number>} */
  const seen = new Map();
  const wanted = new Set(flattened(views).map((view) => {
    const kind = typeof view === 'string' ? '' : `${view.selector} ${view.props.key ?? ''}`;
    seen.set(kind, (seen.get(kind) ?? 0) + 1);
    const identity = `${seen.get(kind)} ${kind}`;
    const node = existing.get(identity) ?? create(view);
    patch(node, identity, view);
    return node;
  }));
  for (const node of children) if (!wanted.has(node)) node.remove();
  let next = parent.firstChild;
  for (const node of wanted) {
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/** Draws again, once, as soon as the running code has finished. */
export function redraw() {
  if (!isScheduled) queueMicrotask(() => draw());
  isScheduled = true;
}

/** Draws again, and drops what was typed, so that the forms show what the view now says. */
export function redrawAndResetForms() {
  afterDrawing.push(() => [...document.forms].forEach((form) => form.reset()));
  redraw();
}

/** @type {(root: Element, view: () => View) => void} */
export function mount(root, view) {
  draw = () => {
    isScheduled = false;
    const focused = document.activeElement;
    patchChildren(root, view());
    // A row that has moved has lost the focus.
    if (focused instanceof HTMLElement && focused !== document.activeElement) focused.focus({ preventScroll: true });
    for (const action of afterDrawing.splice(0)) action();
  };
  redraw();
}
