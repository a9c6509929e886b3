// A small chart for each counter.
import {block, colourOf, figure, scale, stroke, timeAxis, valueAxis} from './canvas.js';
import {caption, element, legend} from './dom.js';
import {provideEvidence} from './evidence.js';
import {counted, largest, scaled, sum, time, whole} from './format.js';
import {addSection, data, nothing, onRedraw} from './frame.js';
import {contrast, facts, findings, focus, isSuspect} from './job.js';

const FIRST_CHARTS = 6;
const isKnown = (value) => value !== null;
const restsOn = (finding, chart) => Boolean(finding) && finding.evidence.has(chart.name);

// How far apart the series lie, for their size. Those of findings come first, and then GPUs'.
function interestOf(chart) {
  if (findings.some((finding) => restsOn(finding, chart))) return Number.MAX_SAFE_INTEGER;
  const means = chart.lines.map(({values}) => sum(values, Number) / values.filter(isKnown).length);
  const size = largest([...chart.high, ...chart.low], Math.abs);
  return size ? (Math.max(...means) - Math.min(...means)) / size + (chart.scope === 'device') : -1;
}

function drawCounter(pen, chart, x, bottom) {
  const low = Math.min(0, ...chart.low);
  const high = Math.max(...chart.high.filter(isKnown));
  const y = scale(low, high > low ? high + (high - low) / 20 : low + 1, bottom, 8);
  const step = (x.end - x.start) / chart.mean.length;
  const points = (values) =>
    values.map((value, bin) => (value === null ? null : [x.start + (bin + 0.5) * step, y(value)]));
  valueAxis(pen, y, x.start, x.end, scaled);
  chart.low.forEach(
    (value, bin) =>
      value !== null &&
      block(
        pen,
        colourOf('range'),
        x.start + bin * step,
        y(chart.high[bin]),
        x.start + (bin + 1) * step,
        y(value)
      )
  );
  const blamed = (line) => chart.series > 1 && isSuspect(line.rank);
  for (const line of chart.lines.filter((each) => !blamed(each)))
    stroke(pen, 'mpi', 1.25, points(line.values));
  stroke(pen, 'useful', 2, points(chart.mean));
  for (const line of chart.lines.filter(blamed)) stroke(pen, 'caused', 1.5, points(line.values));
  timeAxis(pen, x, bottom, false);
}

function counterChart(chart) {
  const along = (width) => scale(facts.start_ns, facts.end_ns, 50, width);
  const {canvas} = figure({
    label: `${chart.name} over time`,
    height: () => 140,
    draw: (pen, width, height) => drawCounter(pen, chart, along(width), height - 22),
    describe(atX, atY, width) {
      const x = along(width);
      const bin = Math.floor(((atX - x.start) / (x.end - x.start)) * chart.mean.length);
      if (typeof chart.mean[bin] !== 'number') return null;
      return [
        `${chart.name} at ${time(x.back(atX))}, in ${chart.unit || 'counts'}`,
        `Mean: ${scaled(chart.mean[bin])}`,
        `Range: ${scaled(chart.low[bin])} to ${scaled(chart.high[bin])}`,
        ...chart.lines.map(
          (line) =>
            `Rank ${line.rank}${line.device && `, GPU ${line.device}`}: ${scaled(line.values[bin])}`
        ),
      ];
    },
  });
  const about = [chart.unit, chart.scope !== 'rank' && `${chart.scope}-wide`]
    .filter(Boolean)
    .join(', ');
  const made = element('div.chart', element('h3', chart.name, ' ', element('span', about)), canvas);
  onRedraw(() => made.classList.toggle('evidence', restsOn(focus.finding, chart)));
  return made;
}

function countersClaim(finding, charts) {
  const sentences = charts
    .filter((chart) => restsOn(finding, chart))
    .map(({name}) => {
      const {value, others, unit} = finding.evidence.get(name);
      const format = (reading) => `${scaled(reading)} ${unit}`;
      return `The mean ${name} is ${contrast(finding, value, others, format)}.`;
    });
  return sentences.join(' ');
}

export function addCounters() {
  const {rows, total} = data.counters;
  const charts = rows
    .filter((chart) => chart.series)
    .sort((left, right) => interestOf(right) - interestOf(left));
  const unread = rows.filter((chart) => !chart.series).map((chart) => chart.name);
  const spanNs = facts.end_ns - facts.start_ns;
  const rest = charts.slice(FIRST_CHARTS);
  provideEvidence('counters', {
    label: 'Counters',
    claim: (finding) => countersClaim(finding, charts),
  });
  addSection(
    {id: 'counters', link: 'Counters', title: 'Counters over time'},
    !charts.length
      ? nothing('No counter has readings within the measured window.')
      : [
          element(
            'div.toolbar',
            legend([
              ['useful', 'Mean', 'stroke'],
              ['range', 'Range of all readings'],
              findings.length && ['caused', 'A rank of the finding', 'stroke'],
              ['mpi', 'A rank or GPU', 'stroke'],
            ])
          ),
          element('div.charts', charts.slice(0, FIRST_CHARTS).map(counterChart)),
          rest.length &&
            element(
              'details',
              element('summary', counted(rest.length, 'more counter')),
              element('div.charts', rest.map(counterChart))
            ),
          caption(
            `Lines join readings, averaged over ${time(spanNs / charts[0].mean.length)}.`,
            'A counter that only grows is shown as a rate.',
            charts.some((chart) => chart.series > chart.lines.length) &&
              'Of many ranks, only the highest, the lowest and the findings’ first have lines.',
            unread.length && `Too few readings to draw: ${unread.join(', ')}.`,
            total > rows.length &&
              `The page holds the first ${rows.length} of ${whole(total)} counters.`
          ),
        ]
  );
}
