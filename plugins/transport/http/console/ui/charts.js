// Charts of the last hour, which the brokers have recorded. Chart.js paints them.

import { h } from '../lib/dom.js';
import { count, time, wallClock, zoneName } from '../lib/formats.js';
import { get } from '../lib/resources.js';
import { words } from '../words/index.js';
import { card, faint, shown, sideBySide } from './widgets.js';

const tickMs = 10 * 60_000;
const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });

/** @typedef {'sent' | 'delivered' | 'lag'} Series */

/** @type {Record<Series, Tone>} */
const tones = { sent: 'accent', delivered: 'good', lag: 'warn' };

/** @type {WeakMap<HTMLCanvasElement, string>} */
const painted = new WeakMap();

/** @type {(names: {topic?: string, group?: string}) => Resource<Minute[]>} */
export const historyOf = (names) => get('/api/history', names, { everyMs: 5000 });

/** @type {(minutes: Minute[], style: CSSStyleDeclaration) => import('chart.js').ChartOptions<'line'>} */
function chartOptions(minutes, { color, borderColor }) {
  const times = minutes.map(({ at }) => Date.parse(at));
  return {
    animation: false,
    maintainAspectRatio: false,
    interaction: { mode: 'index', intersect: false },
    plugins: {
      legend: { display: false },
      tooltip: {
        callbacks: {
          title: ([item]) => time(item?.parsed.x),
          label: ({ dataset, parsed }) => `${dataset.label}: ${count(parsed.y)}`,
        },
      },
    },
    scales: {
      x: {
        type: 'linear',
        min: times[0],
        max: times.at(-1),
        afterBuildTicks: (axis) => (axis.ticks = times.filter((at) => at % tickMs < 60_000).map((value) => ({ value }))),
        ticks: { color, maxRotation: 0, callback: (at) => wallClock(Number(at)).slice(11, 16) },
        grid: { display: false, borderColor },
      },
      y: {
        min: 0,
        suggestedMax: 4,
        ticks: { color, maxTicksLimit: 5, precision: 0, callback: (value) => compact.format(Number(value)) },
        grid: { color: borderColor, drawBorder: false },
      },
    },
  };
}

/** @type {(canvas: HTMLCanvasElement, minutes: Minute[], names: Series[]) => void} */
function paint(canvas, minutes, names) {
  // The page is drawn again for every answer, and painting takes longer than all the rest of that.
  const inputs = JSON.stringify([minutes, getComputedStyle(canvas).color, zoneName(), words.series]);
  if (painted.get(canvas) === inputs) return;
  painted.set(canvas, inputs);
  for (const chart of Object.values(Chart.instances)) if (!chart.canvas.isConnected) chart.destroy();
  const datasets = names.map((name) => {
    // The style sheet has coloured the legend for the theme.
    const { color } = getComputedStyle(canvas.closest('figure')?.querySelector(`.${tones[name]}`) ?? canvas);
    const isAlone = (/** @type {number} */ index) =>
      (minutes[index - 1]?.[name] ?? minutes[index + 1]?.[name] ?? null) === null;
    return {
      label: words.series[name],
      data: minutes.map((minute) => ({ x: Date.parse(minute.at), y: minute[name] ?? NaN })),
      borderColor: color,
      backgroundColor: color.replace(')', ', 0.1)'),
      pointBackgroundColor: color,
      pointRadius: minutes.map((_, index) => (isAlone(index) ? 3 : 0)),
      borderWidth: 2,
      clip: 4,
      fill: true,
    };
  });
  const options = chartOptions(minutes, getComputedStyle(canvas));
  const chart = Chart.getChart(canvas);
  if (chart) Object.assign(chart, { data: { datasets }, options }).update();
  else new Chart(canvas, { type: 'line', data: { datasets }, options });
}

/** @type {(title: string, history: Resource<Minute[]>, names: Series[]) => View} */
function chartCard(title, history, names) {
  const figure = (/** @type {Minute[]} */ minutes) => {
    const summaries = names.map((name) => words.nowAndPeak(
      count(minutes.at(-1)?.[name]), count(Math.max(0, ...minutes.map((minute) => minute[name] ?? 0)))));
    const described = names.map((name, index) => `${words.series[name]}: ${summaries[index]}`);
    return h('figure.chart', {},
      h('figcaption', {}, names.map((name, index) =>
        h('span', {}, h(`b.${tones[name]}`, {}, words.series[name]), ' ', summaries[index]))),
      h('div', {}, h('canvas', {
        role: 'img',
        'aria-label': `${title}. ${described.join('. ')}`,
        after: (/** @type {HTMLCanvasElement} */ canvas) => paint(canvas, minutes, names),
      })));
  };
  return card(title, shown(history, figure), faint(words.lastHour(zoneName())));
}

/** @param {{topic?: string, group?: string}} names None, for the whole cluster. */
export function historyCharts(names) {
  const history = historyOf(names);
  return sideBySide(
    chartCard(words.messagesPerSecond, history, names.group ? ['delivered'] : ['sent', 'delivered']),
    chartCard(words.messagesBehind, history, ['lag']));
}
