// All that the page holds on one rank, which the reader chooses.
import {caption, element, field, fill, tile, withId} from './dom.js';
import {counted, rankSpans, scaled, time, whole} from './format.js';
import {data} from './frame.js';
import {IN_WINDOWS, SAMPLED_IN, facts, findings, hasGpuWait, involves, ranks} from './job.js';
import {recall, remember} from './memory.js';
import {figureColumn, table, wordsColumn} from './table.js';

// A finding gives these times for a part of the code, and so has lower ones.
const OFF_CPU_IN = SAMPLED_IN || ', in all';

// Titles and keys. The table of ranks has the same.
export const RANK_TIMES = [
  ['Useful', 'useful'],
  hasGpuWait && ['Of it blocked on the GPU', 'gpuWait'],
  [`In ${facts.library}`, 'mpi'],
  [`Of it waiting${IN_WINDOWS}`, 'waited'],
  [`Caused${IN_WINDOWS}`, 'caused'],
  ranks.every((row) => row.critical !== null) && [`On the critical path${IN_WINDOWS}`, 'critical'],
  ranks.some((row) => row.preempted > 0) && [`Main thread preempted${OFF_CPU_IN}`, 'preempted'],
  ranks.some((row) => row.blocked > 0) && [`Main thread blocked${OFF_CPU_IN}`, 'blocked'],
  ranks.some((row) => row.kernels > 0) && ['Kernels', 'kernels'],
].filter(Boolean);

const rankCard = withId('one-rank', element('div'));
const rankField = field('Rank', () => showRank());

function counterTable({counters, counterCount}) {
  return table(
    [
      wordsColumn('Counter', (counter) => counter.name),
      wordsColumn('Of', (counter) => counter.scope),
      figureColumn('Mean', (counter) => counter.mean, scaled),
      wordsColumn('Unit', (counter) => counter.unit),
    ],
    counters,
    {shown: 6, total: counterCount, kept: 'first'}
  );
}

function rankDetails(row) {
  const named = findings.filter((finding) => involves(finding, row.rank));
  return element(
    'div.card',
    element('h3', `Rank ${row.rank} on ${row.host}`),
    caption(
      `Ending: ${row.ending}.`,
      ...row.gpus.map(({address, model}) => `GPU ${address}${model && `, ${model}`}.`),
      ...named.map(({number, title}) => `Finding ${number}, ${title}, names it.`)
    ),
    element(
      'div.tiles.small',
      RANK_TIMES.map(([title, key]) => tile(title, time(row[key])))
    ),
    row.counterCount && counterTable(row)
  );
}

function absence(rank) {
  if (rank >= facts.size) return `The job has ${counted(facts.size, 'rank')}, numbered from 0.`;
  return data.ranks.group > 1
    ? `The page holds ${whole(ranks.length)} of the ranks, and not this one.` +
        ` A report with --ranks ${rank} has it.`
    : `This report has no data on rank ${rank}.`;
}

function showRank() {
  const spans = rankSpans(rankField.value);
  const isOne = spans && spans.length === 1 && spans[0][0] === spans[0][1];
  const row = isOne && ranks.find(({rank}) => rank === spans[0][0]);
  remember('rank', rankField.value);
  if (row) fill(rankCard, rankDetails(row));
  else if (isOne) fill(rankCard, caption(absence(spans[0][0])));
  else fill(rankCard, rankField.value.trim() && caption('Give the number of one rank.'));
}

export function chooseRank(rank) {
  rankField.value = rank;
  showRank();
}

export function rankChooser() {
  rankCard.ariaLive = 'polite';
  chooseRank(recall('rank') || '');
  return [element('label.toolbar', 'One rank’s times, GPUs and counters:', rankField), rankCard];
}
