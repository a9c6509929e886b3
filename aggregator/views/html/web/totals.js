// The tables of calls, functions, regions and kernels, with their spread over the ranks.
import {caption, element, withId} from './dom.js';
import {provideEvidence} from './evidence.js';
import {bytes, time} from './format.js';
import {addSection, data, nothing} from './frame.js';
import {IN_WINDOWS, blameColour, contrast, differsFrom, facts, focus, toldWords} from './job.js';
import {barColumn, figureColumn, rankColumn, table, wordsColumn} from './table.js';

// `kind` is an enum total_kind. A budget keeps those with `isWhole` for the whole run.
const TOTALS = [
  {
    kind: 0,
    id: 'calls',
    title: `${facts.library} calls`,
    count: 'Calls',
    waits: true,
    isWhole: true,
    moves: true,
    note: facts.library.includes('MPI')
      ? 'A call that never ended adds its time, but is not counted. MPI_Init and MPI_Finalize lie' +
        ' outside the window.'
      : 'A collective’s time is what its rank waited for it with nothing else to do.',
  },
  {
    kind: 7,
    id: 'hot-spots',
    title: 'Hot spots',
    count: 'Samples',
    isWhole: facts.has_summed_samples,
    note:
      'The program’s functions with the libraries that they call. Their times are estimates from' +
      ' samples, plus the time for which the main thread was blocked in them.',
  },
  {
    kind: 4,
    id: 'functions',
    title: 'Functions',
    count: 'Samples',
    isWhole: facts.has_summed_samples,
    note: 'These times are estimates from samples.',
  },
  {
    kind: 3,
    id: 'regions',
    title: 'Regions',
    count: 'Entries',
    note:
      'A region’s time includes the calls and regions inside it.' +
      (facts.selection ? '' : ' It may lie before or after the time that the heat map shows.'),
  },
  {kind: 1, id: 'kernels', title: 'Kernels', count: 'Launches', isWhole: true},
  {kind: 2, id: 'copies', title: 'Copies', count: 'Count', moves: true},
  {kind: 6, id: 'allocations', title: 'GPU allocations', count: 'Count', moves: true},
  {kind: 5, id: 'patterns', title: 'Waiting, by pattern', count: 'Waits'},
];

// All tables share the scale of their bars.
const allRows = data.totals.flatMap((list) => list.rows);

function outline(row) {
  return element(
    row.outline.length > 16 ? 'div.outline.dense' : 'div.outline',
    row.outline.map((height) => {
      const column = element('i');
      column.style.height = `${height}%`;
      return column;
    })
  );
}

function isRowOf(finding, kind, row) {
  return finding && finding.row && finding.row.kind === kind && finding.row.name === row.name;
}

function totalsTable({kind, id, title, count, waits, moves, note, isWhole}) {
  const {rows, total} = data.totals[kind];
  const timed = (heading, key) => figureColumn(heading, (row) => row[key], time);
  const imbalance = (row) => Math.max(0, row.max_ns - row.mean_ns);
  const many = facts.ranks > 1;
  const made = element(
    'div',
    element('h3', title + (isWhole ? '' : IN_WINDOWS)),
    table(
      [
        wordsColumn('Name', (row) => row.name),
        figureColumn(count, (row) => row.count),
        moves &&
          figureColumn(
            'Bytes',
            (row) => row.amount,
            (size) => (size ? bytes(size) : '')
          ),
        waits && figureColumn(`Mean wait${IN_WINDOWS}`, (row) => row.wait_ns / facts.ranks, time),
        ...(many
          ? [
              timed('Min', 'min_ns'),
              timed('Mean', 'mean_ns'),
              timed('Max', 'max_ns'),
              rankColumn('At rank', (row) => row.max_rank),
              {title: 'Across ranks', show: outline},
              barColumn('Imbalance', imbalance, time, (row) => blameColour(row.max_rank), allRows),
            ]
          : [barColumn('Time', (row) => row.max_ns, time, 'useful', allRows)]),
      ],
      rows,
      {
        sortBy: many ? 'Imbalance' : 'Time',
        total,
        shown: 6,
        kept: 'longest',
        isEvidence: (row) => isRowOf(focus.finding, kind, row),
      }
    ),
    caption(note)
  );
  return withId(id, made);
}

function callPathTable() {
  const {rows, total} = data.call_paths;
  return element(
    'div',
    element('h3', `${facts.library} calls, by path${IN_WINDOWS}`),
    table(
      [
        wordsColumn('Call and callers', (row) => row.path),
        figureColumn('Calls', (row) => row.count),
        figureColumn('Mean wait', (row) => row.wait_ns, time),
        figureColumn('Mean', (row) => row.mean_ns, time),
      ],
      rows,
      {sortBy: 'Mean', total, shown: 6, kept: 'longest'}
    )
  );
}

const totalsOf = (finding) => TOTALS.find(({kind}) => kind === finding.row.kind);

// The time that the finding's text opens with, and how that differs from a row's.
function toldTime({evidence, loss, activity_kind: activity}, {count, isWhole}) {
  if (loss === 'transfer')
    return [evidence.get('transfer_time'), 'the time of all transfers, without any waiting'];
  if (count === 'Samples') return [evidence.get('sampled_time'), null];
  const meaning = {
    gpu_wait: 'the time spent waiting for the GPU',
    region: 'the time in it outside calls and inner regions',
    call: 'the time in it that was no waiting',
  }[activity];
  const scope = isWhole ? IN_WINDOWS : '';
  return [evidence.get('time'), `${meaning || 'the time on the host'}${scope}`];
}

// A function's row leaves out the program's functions that it calls. Where that makes it differ
// from the finding, the flame graph is the evidence.
function totalsClaim(finding) {
  if (!finding.row) return null;
  const {name, own_ns: own, others_ns: others} = finding.row;
  const [told, meaning] = toldTime(finding, totalsOf(finding));
  const differs = told && differsFrom(told, own, others);
  if (differs && !meaning) return null;
  return (
    `The row of ${name} has ${contrast(finding, own, others)}.` +
    (differs ? ` ${toldWords(told)} is ${meaning}.` : '')
  );
}

export function addTotals() {
  provideEvidence('totals', {
    label: 'Its row in the tables',
    claim: totalsClaim,
    host: (finding) => totalsOf(finding).id,
  });
  const present = TOTALS.filter(({kind}) => data.totals[kind].total);
  const bins = present.length && data.totals[present[0].kind].rows[0].outline.length;
  const lead =
    bins > 1 &&
    'Times are per rank, and counts are of all ranks. Imbalance is the' +
      ' maximum minus the mean.' +
      (bins < facts.ranks
        ? ` “Across ranks” has the maximum of each of ${bins} groups of ranks.`
        : '');
  addSection(
    {id: 'totals', link: 'Tables', title: 'Calls, functions, regions and kernels', lead},
    present.length ? present.map(totalsTable) : nothing('None was recorded.'),
    data.call_paths.total && callPathTable()
  );
}
