import { badge, card } from './widgets.js';

export const chartSpanMs = 120_000;
const [width, height, left, top, bottom] = [520, 190, 46, 8, 168];
const brief = new Intl.NumberFormat('en', { notation: 'compact' });

function shape(tag, attributes, ...children) {
  const made = document.createElementNS('http://www.w3.org/2000/svg', tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

// A quarter of it is a round number.
function ceiling(value) {
  const step = Math.max(value / 4, 1);
  const magnitude = 10 ** Math.floor(Math.log10(step));
  return 4 * magnitude * [1, 2, 3, 5, 10].find((factor) => factor * magnitude >= step);
}

// `tones` maps each member of the samples that is drawn to its colour.
export function chart(title, samples, tones) {
  const series = Object.entries(tones);
  const most = ceiling(Math.max(0, ...samples.flatMap((one) => series.map(([name]) => one[name]))));
  const x = ({ time }) => width - ((samples.at(-1).time - time) / chartSpanMs) * (width - left);
  const y = (value) => bottom - (value / most) * (bottom - top);

  const parts = [0, 1, 2, 3, 4].flatMap((step) => {
    const at = y((most * step) / 4);
    return [
      shape('line', { x1: left, x2: width, y1: at, y2: at }),
      shape('text', { x: left - 8, y: at + 4, 'text-anchor': 'end' }, brief.format((most * step) / 4)),
    ];
  });
  parts.push(
    shape('text', { x: left, y: height - 4 }, '2 minutes ago'),
    shape('text', { x: width, y: height - 4, 'text-anchor': 'end' }, 'now'),
  );
  for (const [name, tone] of samples.length > 0 ? series : []) {
    const points = samples.map((one) => `${x(one)},${y(one[name])}`).join(' ');
    parts.push(
      shape('polygon', { class: tone, points: `${x(samples[0])},${bottom} ${points} ${width},${bottom}` }),
      shape('polyline', { class: tone, points }),
    );
  }
  const frame = { class: 'chart', viewBox: `0 0 ${width} ${height}`, role: 'img', 'aria-label': title };
  return card([title, ...series.map(([name, tone]) => badge(name, tone))], shape('svg', frame, ...parts));
}
