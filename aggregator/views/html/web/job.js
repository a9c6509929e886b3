// What the report's sections share: the job's facts, its ranks, its findings, and the one in focus.
import {capital, rankSpans, sum, time} from './format.js';
import {data} from './frame.js';

export const facts = data.facts;

// The summary has -1 for what it does not know.
export const known = (value) => (value < 0 ? null : value);

function decodeRank(values) {
  const textAt = (place) => data.ranks.texts[place];
  const [rank, host, ending, useful, mpi, waited, caused, gpuWait, critical, open, summed] = values;
  const [preempted, blocked, kernels, counterCount, gpus, counters] = values.slice(11);
  return {
    ...{rank, useful, mpi, waited, caused, open, summed, counterCount},
    host: textAt(host),
    ending: textAt(ending),
    gpuWait: known(gpuWait),
    critical: known(critical),
    preempted: known(preempted),
    blocked: known(blocked),
    kernels: known(kernels),
    gpus: gpus.map(([address, model]) => ({address: textAt(address), model: textAt(model)})),
    counters: counters.map(([name, unit, scope, mean]) => ({
      mean,
      name: textAt(name),
      unit: textAt(unit),
      scope: textAt(scope),
    })),
  };
}

export const ranks = data.ranks.rows.map(decodeRank);

// For each kind: its title, what it says of its ranks, and where its best evidence is.
const KINDS = new Map([
  ['deadlock', ['Deadlock', 'in a deadlock', 'hang', 'timeline']],
  ['possible_deadlock', ['Possible deadlock', 'may be in a deadlock', 'hang', 'timeline']],
  ['never_arrived', ['Never arrived', 'never arrived', 'hang', 'timeline']],
  ['more_work', ['More work', 'had more work', 'totals', 'flame']],
  ['serialisation', ['Serialisation', 'worked in turn', 'timeline']],
  ['one_phase', ['One phase', 'fell behind in one phase', 'heat']],
  ['moving_straggler', ['Moving straggler', 'took turns at being late', 'heat']],
  ['different_code', ['Different code', 'ran different code', 'code']],
  ['shared_gpu', ['Shared GPU', 'shared a GPU', 'devices']],
  ['slower_device', ['Slower GPU', 'had a slower GPU', 'totals', 'counters', 'devices']],
  ['shared_core', ['Shared core', 'had to share a core', 'ranks']],
  ['slower_node', ['Slower node', 'ran on a slower node', 'counters']],
  ['blocked', ['Blocked', 'had to wait off the CPU', 'timeline', 'flame']],
  ['io', ['File I/O', 'did file I/O', 'timeline', 'flame']],
  ['preempted', ['Preempted', 'lacked a CPU', 'ranks', 'timeline']],
  ['noise', ['Noise', 'met with noise', 'heat']],
  ['garbage_collection', ['Garbage collection', 'collected garbage', 'flame', 'heat']],
  ['thread_imbalance', ['Idle threads', 'left threads idle', 'flame']],
  ['roles', ['Unequal roles', 'had the heavier role', 'flame', 'ranks']],
  ['lock', ['Lock', 'held a lock', 'timeline']],
  ['no_progress', ['No progress', 'let a transfer stand still', 'timeline']],
  ['latency_bound', ['Bound by latency', 'made many small transfers', 'totals']],
  ['bandwidth_bound', ['Bound by bandwidth', 'made large transfers', 'totals']],
  ['tracer', ['Held up by rankskew', 'waited for rankskew', 'timeline']],
  ['unexplained', ['Unexplained', 'fell behind', 'timeline']],
]);

function decodeFinding(row, index) {
  const [title, verb, ...places] = KINDS.get(row.kind) || [
    capital(row.kind.replace(/_/g, ' ')),
    'kept the others waiting',
  ];
  const evidence = new Map(row.evidence.map((item) => [item.name, item]));
  const spans = rankSpans(row.ranks) || [];
  const rankCount = sum(spans, ([first, last]) => last - first + 1);
  const isEstimate = evidence.has('cost_in_windows');
  // The cost as the tables hold it.
  const measured = isEstimate ? evidence.get('cost_in_windows').value : row.cost_ns;
  return {
    ...row,
    ...{title, verb, places, evidence, spans, rankCount, isEstimate, measured},
    number: index + 1,
    loss: row.is_waiting ? 'waiting' : row.kind.endsWith('_bound') ? 'transfer' : 'lost time',
    // Whether that cost is a part of the waiting that its ranks caused.
    isCaused: row.is_waiting && !row.kind.endsWith('deadlock') && measured <= 1.001 * row.caused_ns,
  };
}

export const findings = data.findings.rows.map(decodeFinding);

export const focus = {finding: null};

export function costWords({cost_ns: cost, measured, isEstimate, loss}) {
  return isEstimate
    ? `${time(measured)} of ${loss} in the windows, and about ${time(cost)} over the whole run`
    : `${time(cost)} of ${loss}`;
}

// "75.2 ms on rank 5, against 50.3 ms on the others". `others` may be null.
export function contrast(finding, own, others, format = time) {
  return (
    `${format(own)} on ${finding.rankCount > 1 ? 'average on ' : ''}${finding.who}` +
    (others === null ? '' : `, against ${format(others)} on the others`)
  );
}

// Whether a finding's text has other figures than those, to the digits that are shown.
export function differsFrom(told, own, others) {
  const isCompared = told.others !== null && others !== null;
  return time(told.value) !== time(own) || (isCompared && time(told.others) !== time(others));
}

export function toldWords({value, others}) {
  return `The finding’s ${time(value)}${others === null ? '' : ` against ${time(others)}`}`;
}

// For the titles of figures that a budget has only for its windows.
export const IN_WINDOWS = facts.has_windows ? ', in the windows' : '';
export const SAMPLED_IN = facts.has_summed_samples ? '' : IN_WINDOWS;

export const hasGpuWait = ranks.some((row) => row.gpuWait > 0);

export const ACTIVITY_NAMES = {
  useful: hasGpuWait ? 'Useful, on the CPU' : 'Useful',
  gpu_wait: 'Blocked on the GPU',
  mpi: `Other time in ${facts.library}`,
  summed: `In ${facts.library}, waiting or not`,
  open: 'In a call that never ended',
  waiting: 'Waiting for a rank',
  gpu: 'GPU busy',
};

const isSeen = (key) => data.heat.some((row) => row[key].some(Boolean));

// Those of the main thread that this job can have, in the order of every stacked bar.
export const activities = [
  'useful',
  hasGpuWait && 'gpu_wait',
  facts.uses_mpi && 'mpi',
  (isSeen('summed') || ranks.some((row) => row.summed > 0)) && 'summed',
  facts.uses_mpi && 'waiting',
  (isSeen('open') || ranks.some((row) => row.open > 0)) && 'open',
].filter(Boolean);

export const activityLegend = activities.map((key) => [key, ACTIVITY_NAMES[key]]);

export function involves(finding, first, last = first) {
  return Boolean(finding) && finding.spans.some(([from, to]) => from <= last && to >= first);
}

// For words such as "ranks 0-3,8".
export function involvesAny(finding, who) {
  return (rankSpans(who) || []).some((span) => involves(finding, ...span));
}

// Red is for the ranks of the finding in focus, or else of the first, and for nothing else.
export const suspected = () => focus.finding || findings[0];

export function isSuspect(first, last = first) {
  return involves(suspected(), first, last);
}

export const blameColour = (rank) => (isSuspect(rank) ? 'caused' : 'plain');

export const SUSPECT_NOTE = findings.length > 0 && 'Red marks the ranks of the finding.';

export function isFocused(rank) {
  return involves(focus.finding, rank);
}

// Pixels to the left of a figure, for labels such as "rank 12".
export const LABEL_WIDTH = 56 + 8 * String(facts.size).length;

export function rankSpan(first, last) {
  return first === last ? `rank ${first}` : `ranks ${first}–${last}`;
}
