// The flame graph of any ranks, coloured by how they differ from the rest.
import {block, colourOf, figure, fitted, shade, write} from './canvas.js';
import {button, caption, choices, element, field, fill, legend} from './dom.js';
import {provideEvidence} from './evidence.js';
import {counted, largest, percent, rankSpans, sum, time} from './format.js';
import {addSection, data} from './frame.js';
import {
  SAMPLED_IN,
  contrast,
  differsFrom,
  facts,
  findings,
  focus,
  involves,
  ranks,
  toldWords,
} from './job.js';
import {recall, remember} from './memory.js';
import {
  MEASURE,
  everyRank,
  flameNodes,
  functionsOf,
  profileOf,
  ranksInSpans,
  ranksOfFinding,
} from './profiles.js';
import {figureColumn, table, wordsColumn} from './table.js';
import {refreshTooltip} from './tooltip.js';

const FRAME_HEIGHT = 19;
const FRAME_ROWS = 40;
const NARROWEST_SHARE = 0.002;
// The graph ends below the last frame that is this wide, and not with the last sliver.
const LEGIBLE_SHARE = 0.03;
// A function with this share of its time in one callee tells nothing that the callee does not.
const PASSED_ON_SHARE = 0.98;
// `ranks` is a finding's number, 0 for all, or the text that the reader typed.
const flame = {ranks: 0, measure: MEASURE.work, root: 0, ...recall('flame')};
const drawn = {profile: null, boxes: [], rows: 1, who: ''};

const functionOf = (finding) => finding && finding.part_kind === 'function' && finding.part;

// The callers of the root come first, at full width. Places are shares of that width.
function layOutBoxes() {
  const {own} = drawn.profile;
  const boxes = [];
  for (let index = flame.root; index > 0; index = flameNodes[index].parent)
    boxes.unshift({node: flameNodes[flameNodes[index].parent], left: 0, width: 1});
  boxes.forEach((box, row) => (box.row = row));
  const lastRow = boxes.length + FRAME_ROWS;
  function place(node, left, row) {
    const width = own[node.index] / own[flame.root];
    if (!(width >= NARROWEST_SHARE) || row === lastRow) return;
    boxes.push({node, left, width, row});
    let next = left;
    for (const child of [...node.children].sort((a, b) => own[b.index] - own[a.index])) {
      place(child, next, row + 1);
      next += own[child.index] / own[flame.root];
    }
  }
  place(flameNodes[flame.root], 0, boxes.length);
  const lastLegible = largest(boxes, (box) => (box.width >= LEGIBLE_SHARE ? box.row : 0));
  drawn.boxes = boxes.filter((box) => box.row <= lastLegible + 1);
  drawn.rows = 1 + largest(drawn.boxes, (box) => box.row);
}

// From -1, where only the others have time, to 1, where only the chosen ranks have.
function excessOf({index}) {
  const {own, others} = drawn.profile;
  return others ? (own[index] - others[index]) / Math.max(own[index], others[index], 1) : 0;
}

function drawFlame(pen, width) {
  for (const {node, left, width: share, row} of drawn.boxes) {
    const [from, to, top] = [left * width, (left + share) * width, row * FRAME_HEIGHT];
    const excess = excessOf(node);
    const tint = shade(excess > 0 ? 'caused' : 'useful', 0.6 * Math.abs(excess), 'frame');
    block(pen, tint, from, top, Math.max(from + 0.5, to - 1), top + FRAME_HEIGHT - 1);
    write(pen, fitted(pen, node.name, to - from - 8), from + 4, top + 9.5, 'left', 'ink');
    if (node.name !== functionOf(focus.finding)) continue;
    pen.strokeStyle = colourOf('ink');
    pen.lineWidth = 2;
    pen.strokeRect(from + 1, top + 1, to - from - 3, FRAME_HEIGHT - 3);
  }
}

function boxAt(x, y, width) {
  return drawn.boxes.find(
    (box) =>
      box.row === Math.floor(y / FRAME_HEIGHT) &&
      x / width >= box.left &&
      x / width < box.left + box.width
  );
}

function describeBox(x, y, width) {
  const box = boxAt(x, y, width);
  if (!box) return null;
  const {own, others} = drawn.profile;
  const {index, name} = box.node;
  return [
    name,
    `${time(own[index])} a rank on ${drawn.who}, ${percent(own[index] / own[0])} of the graph`,
    others && `${time(others[index])} a rank on the others`,
  ];
}

function functionTable() {
  const hasOthers = Boolean(drawn.profile.others);
  const ownTitle = `On ${drawn.who}`;
  return table(
    [
      wordsColumn('Function, with all that it calls', (row) => row.name),
      figureColumn(ownTitle, (row) => row.own, time),
      hasOthers && figureColumn('On the others', (row) => row.others, time),
      hasOthers && figureColumn('Excess', (row) => row.own - row.others, time),
    ],
    functionsOf(drawn.profile).filter(
      ({name, own, inOneCallee}) =>
        !own ||
        inOneCallee < PASSED_ON_SHARE * own ||
        findings.some((finding) => functionOf(finding) === name)
    ),
    {
      sortBy: hasOthers ? 'Excess' : ownTitle,
      shown: 5,
      isEvidence: (row) => row.name === functionOf(focus.finding),
    }
  );
}

// Without this, a preempted rank's graph would seem to fall short of its time outside MPI.
function lostCpuWords(spans) {
  const rows = ranks.filter(({rank, preempted}) => preempted !== null && involves({spans}, rank));
  const ns = sum(rows, (row) => row.preempted) / rows.length;
  return (
    data.ranks.group === 1 &&
    ns > 0.05 * drawn.profile.own[0] &&
    `No frame has the ${time(ns)} for which the main thread lacked a CPU,` +
      ` in ${facts.library} or outside it.`
  );
}

function flameCaption(group, spans) {
  const {own, others, leftOut} = drawn.profile;
  return caption(
    `Times are estimates from samples${SAMPLED_IN}, summed over threads.`,
    group.count > 1 && `They are the mean of ${counted(group.count, 'rank')} with samples.`,
    flame.measure === MEASURE.work
      ? `Work is time outside ${facts.library} and other waits; the main thread’s blocks count.`
      : `CPU time includes spinning in ${facts.library}, and no time off the CPU.`,
    lostCpuWords(spans),
    leftOut > 0 &&
      'The page has no room for the shorter paths of single ranks, which make up' +
        ` ${percent(leftOut / own[0])} here. So a function’s time may be higher` +
        `${others ? ', and that of the others lower' : ''}. A report with --ranks has them all.`,
    data.flames.is_cut && 'The shortest paths of the job count under their callers.',
    'Click a frame to widen it. The table leaves out functions that only call one other.'
  );
}

// The group, words for it, and its spans of ranks.
function chosenGroup() {
  if (typeof flame.ranks === 'string') {
    const spans = rankSpans(flame.ranks) || [];
    return [ranksInSpans(spans), 'the chosen ranks', spans];
  }
  const finding = findings[flame.ranks - 1];
  return finding
    ? [ranksOfFinding(finding), finding.who, finding.spans]
    : [everyRank(), 'all ranks', [[0, Infinity]]];
}

function flameClaim(finding) {
  const profile = profileOf(ranksOfFinding(finding), MEASURE.work);
  const row = functionOf(finding) && functionsOf(profile).find(({name}) => name === finding.part);
  if (finding.is_hang || finding.loss === 'transfer' || !row || !row.own) return null;
  const [told, onMain, onWorker] = ['sampled_time', 'main_thread_time', 'worker_time'].map((key) =>
    finding.evidence.get(key)
  );
  const blocked = finding.evidence.get('blocked_time');
  const meaning =
    facts.has_windows && facts.has_summed_samples
      ? 'is of the windows alone, and the graph is of the whole run'
      : told && blocked && blocked.value === told.value
        ? 'is the part in which the thread was blocked'
        : 'counts only the samples and ranks that the diagnosis compared';
  return (
    `The outlined ${finding.part} has ${contrast(finding, row.own, row.others)}.` +
    (onMain && onWorker
      ? ` The main thread has ${time(onMain.value)} of that,` +
        ` and the mean further one ${time(onWorker.value)}.`
      : '') +
    (told && differsFrom(told, row.own, row.others) ? ` ${toldWords(told)} ${meaning}.` : '')
  );
}

export function addFlames() {
  if (!data.flames) return;
  const below = element('div');
  const {canvas, paint} = figure({
    label: 'Flame graph. The table below has its functions.',
    height: () => drawn.rows * FRAME_HEIGHT,
    draw: drawFlame,
    describe: describeBox,
  });
  const widen = button('button.chip', 'Show all frames', () => setRoot(0));
  function setRoot(index) {
    flame.root = drawn.profile.own[index] > 0 ? index : 0;
    widen.hidden = !flame.root;
    remember('flame', flame);
    layOutBoxes();
    paint();
    refreshTooltip();
  }
  function update(changes) {
    Object.assign(flame, changes);
    const [group, who, spans] = chosenGroup();
    Object.assign(drawn, {who, profile: profileOf(group, flame.measure)});
    setRoot(flame.root);
    const key = legend([
      ['caused', 'More time than on the other ranks'],
      ['useful', 'Less'],
    ]);
    if (drawn.boxes.length)
      fill(below, drawn.profile.others && key, flameCaption(group, spans), functionTable());
    else fill(below, caption('The page has no such samples of those ranks. A list reads 0-3,8.'));
  }
  const typed = field('Ranks, such as 0-3,8', () => {
    groups.mark(typed.value.trim() ? -1 : 0);
    update({ranks: typed.value.trim() ? typed.value : 0});
  });
  const contrasted = findings.filter(
    (finding) =>
      !finding.is_hang && ranksOfFinding(finding).count > 0 && finding.rankCount < facts.ranks
  );
  const numbers = [0, ...contrasted.map((finding) => finding.number)];
  const groups = choices(
    numbers.map((number) => (number ? `Finding ${number} against the rest` : 'All ranks')),
    (index) => {
      typed.value = '';
      update({ranks: numbers[index]});
    }
  );
  const measures = choices(['Work', 'CPU time'], (index) => update({measure: index + 1}));
  canvas.addEventListener('click', (event) => {
    const box = boxAt(event.offsetX, event.offsetY, canvas.clientWidth);
    if (box) setRoot(box.node.index);
  });
  addSection(
    {id: 'flame', link: 'Flame graph', title: 'Where in the code the time went'},
    element('div.toolbar', groups.buttons, typed, element('div.controls', widen, measures.buttons)),
    canvas,
    below
  );
  if (!recall('flame')) {
    flame.ranks = numbers.includes(1) ? 1 : 0;
    if (!profileOf(chosenGroup()[0], MEASURE.work).own[0]) flame.measure = MEASURE.cpu;
  }
  if (typeof flame.ranks === 'string') typed.value = flame.ranks;
  groups.mark(numbers.indexOf(flame.ranks));
  measures.pick(flame.measure - 1);
  provideEvidence('flame', {
    label: 'Flame graph',
    claim: flameClaim,
    show(finding) {
      Object.assign(flame, {root: 0, measure: MEASURE.work});
      measures.mark(0);
      groups.pick(Math.max(0, numbers.indexOf(finding.number)));
    },
  });
}
