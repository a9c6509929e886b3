// A bar for each rank, grouped by node. A large job gets an overview, and bars for a few ranks.
import {block, colourOf, figure, scale, valueAxis, write} from './canvas.js';
import {bar, button, caption, element, fill, legend} from './dom.js';
import {provideEvidence} from './evidence.js';
import {capital, counted, largest, sum, time, whole} from './format.js';
import {addSection, data, onRedraw} from './frame.js';
import {
  ACTIVITY_NAMES,
  IN_WINDOWS,
  SAMPLED_IN,
  SUSPECT_NOTE,
  activities,
  activityLegend,
  blameColour,
  contrast,
  differsFrom,
  facts,
  focus,
  involves,
  isFocused,
  isSuspect,
  ranks,
  toldWords,
} from './job.js';
import {RANK_TIMES, chooseRank, rankChooser} from './onerank.js';
import {figureColumn, rankColumn, table, wordsColumn} from './table.js';
import {withTooltip} from './tooltip.js';

const BAR_LIMIT = 32;
const NOTABLE_RANKS = 5;
const longestRank = largest(ranks, (row) => row.useful + row.mpi);
const mostCaused = largest(ranks, (row) => row.caused);

// The part of an open call that is known to be waiting counts as that.
const isInBars = ([key]) => key !== 'open' || ranks.some((row) => row.open > 0);

function byHost(rows) {
  const groups = new Map();
  for (const row of [...rows].sort((left, right) => left.rank - right.rank)) {
    if (!groups.has(row.host)) groups.set(row.host, []);
    groups.get(row.host).push(row);
  }
  return groups;
}

function partsOf(row) {
  const blocked = Math.min(row.gpuWait, row.useful);
  const times = {
    useful: row.useful - blocked,
    gpu_wait: blocked,
    mpi: Math.max(0, row.mpi - row.waited - row.open - row.summed),
    summed: row.summed,
    waiting: row.waited,
    open: row.open,
  };
  return activities.map((key) => [key, times[key]]).filter(isInBars);
}

function describeRank(row) {
  return [
    `Rank ${row.rank} on ${row.host}`,
    ...partsOf(row).map(([key, ns]) => `${ACTIVITY_NAMES[key]}: ${time(ns)}`),
    facts.uses_mpi && `Made others wait${IN_WINDOWS}: ${time(row.caused)}`,
    row.ending !== 'finished' && `Ending: ${row.ending}`,
  ];
}

// Of the waiting that a rank caused, the part that is its finding's is known only for a single one.
function causedParts(row) {
  const {finding} = focus;
  if (!isFocused(row.rank) || !finding.isCaused || finding.rankCount > 1)
    return [[blameColour(row.rank), row.caused]];
  return [
    ['caused', finding.measured],
    ['plain', row.caused - finding.measured],
  ];
}

function rankBars(rows) {
  const line = (row, index) =>
    withTooltip(
      element(
        isFocused(row.rank) ? 'div.rank.evidence' : 'div.rank',
        element('span.host', index === 0 && row.host),
        button(isSuspect(row.rank) ? 'button.suspect' : 'button', `rank ${row.rank}`, () =>
          chooseRank(row.rank)
        ),
        bar(partsOf(row), longestRank, time(row.useful)),
        facts.uses_mpi && bar(causedParts(row), mostCaused, time(row.caused))
      ),
      () => describeRank(row)
    );
  return [
    element(
      'div.rank.titles',
      element('span', 'Node'),
      element('span'),
      element(
        'div.bar',
        element('div', 'Its own time'),
        element('span', `Outside ${facts.library}`)
      ),
      facts.uses_mpi && element('span', `Waiting that it caused${IN_WINDOWS}`)
    ),
    [...byHost(rows).values()].map((members) => element('div.node', members.map(line))),
  ];
}

function notableRanks() {
  const top = (measure, count, rows = ranks) =>
    [...rows].sort((left, right) => measure(right) - measure(left)).slice(0, count);
  const suspects = ranks.filter((row) => isSuspect(row.rank));
  return [
    ...new Set([
      ...top((row) => row.caused, NOTABLE_RANKS, suspects),
      ...top((row) => row.caused, 3),
      ...top((row) => row.useful, 3),
      ...top((row) => -row.useful, 2),
    ]),
  ];
}

// A column that holds several ranks shows one of the finding's, or the furthest from the median.
function overviewColumns(ordered, count) {
  const median = ordered.map((row) => row.useful).sort((left, right) => left - right)[
    ordered.length >> 1
  ];
  const columns = [];
  ordered.forEach((row, index) => {
    const place = Math.floor((index * count) / ordered.length);
    const rival = columns[place];
    const lead = rival && isSuspect(row.rank) - isSuspect(rival.rank);
    const isFurther = rival && Math.abs(row.useful - median) > Math.abs(rival.useful - median);
    if (!rival || lead > 0 || (!lead && isFurther)) columns[place] = row;
  });
  return columns;
}

function overview(choose) {
  const ordered = [...byHost(ranks).values()].flat();
  const [left, top, bottom] = [64, 22, 200];
  let columns = [];
  const rankAt = (x, width) => columns[Math.floor(((x - left) / (width - left)) * columns.length)];
  const {canvas} = figure({
    label: 'The time of all ranks, in the order of their nodes',
    height: () => bottom + 24,
    describe: (x, y, width) => (rankAt(x, width) ? describeRank(rankAt(x, width)) : null),
    draw(pen, width) {
      columns = overviewColumns(
        ordered,
        Math.min(ordered.length, Math.max(1, (width - left) >> 2))
      );
      const x = scale(0, columns.length, left, width);
      const y = scale(0, longestRank || 1, bottom, top);
      const gap = x(1) - x(0) >= 8 ? 1 : 0;
      let [hostRoom, suspectRoom] = [0, 0];
      valueAxis(pen, y, left, width, time);
      columns.forEach((row, index) => {
        let level = 0;
        for (const [key, ns] of partsOf(row)) {
          block(pen, colourOf(key), x(index), y(level + ns), x(index + 1) - gap, y(level));
          level += ns;
        }
        const room = x(index) + pen.measureText(row.host).width + 24;
        if (
          x(index) >= hostRoom &&
          room < width &&
          (!index || columns[index - 1].host !== row.host)
        ) {
          block(pen, colourOf('mpi'), x(index), bottom, x(index) + 1, bottom + 18);
          write(pen, row.host, x(index) + 4, bottom + 12);
          hostRoom = room;
        }
        if (!isSuspect(row.rank)) return;
        block(pen, colourOf('caused'), x(index), top - 6, x(index + 1), top - 2);
        if (x(index) < suspectRoom) return;
        write(pen, `rank ${row.rank}`, Math.min(x(index + 0.5), width - 40), 7, 'center', 'caused');
        suspectRoom = x(index) + 120;
      });
    },
  });
  canvas.addEventListener('click', (event) => {
    const row = rankAt(event.offsetX, canvas.clientWidth);
    if (row) choose(row);
  });
  return canvas;
}

function rankTable() {
  return table(
    [
      rankColumn('Rank', (row) => row.rank),
      wordsColumn('Node', (row) => row.host),
      ...RANK_TIMES.map(([title, key]) => figureColumn(title, (row) => row[key], time)),
      wordsColumn('Ending', (row) => row.ending),
    ],
    ranks,
    {total: facts.ranks, kept: 'most extreme', isEvidence: (row) => isFocused(row.rank)}
  );
}

// For a kind of finding: the key of its state in a rank, the name of its evidence, and a verb.
const OFF_CPU = new Map([
  ['preempted', ['preempted', 'preempted_time', 'lacked a CPU']],
  ['shared_core', ['preempted', 'preempted_time', 'lacked a CPU']],
  ['blocked', ['blocked', 'off_cpu_time', 'was blocked']],
]);

function offCpuWords(finding) {
  if (!OFF_CPU.has(finding.kind) || data.ranks.group > 1) return null;
  const [key, evidenceName, verb] = OFF_CPU.get(finding.kind);
  const [own, others] = [true, false].map((isOwn) => {
    const rows = ranks.filter((row) => row[key] !== null && involves(finding, row.rank) === isOwn);
    return rows.length ? sum(rows, (row) => row[key]) / rows.length : null;
  });
  if (!own) return null;
  const told = finding.evidence.get(evidenceName);
  const scope = facts.has_windows ? 'in the windows and ' : '';
  return (
    `Over all of its time${SAMPLED_IN}, in ${facts.library} too, the main thread ${verb} for` +
    ` ${contrast(finding, own, others)}.` +
    (told && differsFrom(told, own, others)
      ? ` ${toldWords(told)} is only the part ${scope}in the code that the diagnosis compared.`
      : '')
  );
}

function causedWords({who, caused_ns: caused, measured}) {
  const opening = `${capital(who)} caused ${time(caused)} of waiting${IN_WINDOWS}`;
  return time(caused) === time(measured)
    ? `${opening}, all of it in this way.`
    : `${opening}: those ${time(measured)}, and ${time(caused - measured)} in other ways.`;
}

function ranksClaim(finding) {
  const isHeld = ranks.some((row) => involves(finding, row.rank));
  const sentences = [finding.isCaused && causedWords(finding), offCpuWords(finding)];
  return isHeld && sentences.filter(Boolean).join(' ');
}

export function addRanks() {
  const isLarge = ranks.length > BAR_LIMIT;
  const bars = element('div');
  const title = element('h3');
  let host = null;
  function show() {
    const members = ranks.filter((row) => row.host === host);
    title.textContent =
      host === null
        ? 'The busiest, the idlest, and those that caused the most waiting'
        : `${counted(members.length, 'rank')} on ${host}`;
    fill(bars, rankBars(!isLarge ? ranks : host === null ? notableRanks() : members));
  }
  onRedraw(show);
  provideEvidence('ranks', {
    label: 'Time by rank',
    claim: ranksClaim,
    show(finding) {
      const own = ranks.filter((row) => involves(finding, row.rank));
      host = null;
      show();
      chooseRank(own.reduce((most, row) => (row.caused > most.caused ? row : most)).rank);
    },
  });
  addSection(
    {id: 'ranks', link: 'Ranks', title: 'Where each rank’s time went'},
    element('div.toolbar', legend(activityLegend.filter(isInBars))),
    isLarge && [
      overview((clicked) => {
        host = clicked.host === host ? null : clicked.host;
        chooseRank(clicked.rank);
        show();
      }),
      caption(
        `${whole(facts.ranks)} ranks in the order of their nodes. Where several share a column,`,
        'it shows one of the finding’s, or else the one furthest from the median.',
        'Click a column for its node.',
        data.ranks.group > 1 &&
          `Of every ${data.ranks.group} ranks, the page holds the busiest,` +
            ' the idlest and the one that caused the most waiting.'
      ),
      title,
    ],
    bars,
    caption(SUSPECT_NOTE),
    rankChooser(),
    element('details', element('summary', 'As a table'), rankTable())
  );
}
