// Who kept whom waiting, and who sent to whom.
import {block, colourOf, figure, readableOn, scale, shade, ticks, write} from './canvas.js';
import {caption, element, ramp} from './dom.js';
import {provideEvidence} from './evidence.js';
import {bytes, counted, largest, sum, time} from './format.js';
import {addSection, data, nothing} from './frame.js';
import {
  IN_WINDOWS,
  SUSPECT_NOTE,
  blameColour,
  facts,
  findings,
  focus,
  involves,
  isSuspect,
  suspected,
} from './job.js';
import {barColumn, figureColumn, rankColumn, ranksColumn, table, wordsColumn} from './table.js';

const MATRIX_MARGIN = 62;
const MATRIX_TOP = 38;
// The faintest cell that holds anything must differ from an empty one.
const FAINTEST = 0.14;

function drawMatrixAxes(pen, matrix, x, y, words) {
  const {first, last} = matrix;
  const room = (x.end - x.start) / (14 + 8 * String(last).length);
  const step = Math.max(1, ticks(first, last + 1, room).step);
  const labelled = [];
  for (let rank = Math.ceil(first / step) * step; rank <= last; rank += step) labelled.push(rank);
  for (const rank of labelled) {
    const middle = (rank - first + 0.5) / matrix.group;
    write(pen, rank, x(middle), MATRIX_TOP - 9, 'center');
    write(
      pen,
      rank,
      MATRIX_MARGIN - 6,
      y(middle),
      'right',
      words.blames && isSuspect(rank) ? 'caused' : 'soft'
    );
  }
  write(pen, words.to, (x.start + x.end) / 2, 8, 'center', 'ink');
  pen.translate(8, (y.start + y.end) / 2);
  pen.rotate(-Math.PI / 2);
  write(pen, words.from, 0, 0, 'center', 'ink');
}

function matrixFigure(matrix, words) {
  const placeOf = (rank) => Math.floor((rank - matrix.first) / matrix.group);
  const cells = new Map(
    matrix.cells.map((cell) => [`${placeOf(cell[0])} ${placeOf(cell[1])}`, cell])
  );
  const most = largest(matrix.cells, (cell) => cell[3]);
  const side = (width) => Math.max(1, Math.min(width - MATRIX_MARGIN - 14, 72 * matrix.side, 440));
  const scales = (width) =>
    [MATRIX_MARGIN, MATRIX_TOP].map((start) => scale(0, matrix.side, start, start + side(width)));
  const {canvas} = figure({
    label: `A matrix of ${words.from} by ${words.to}`,
    height: (width) => MATRIX_TOP + side(width) + 8,
    draw(pen, width) {
      const [x, y] = scales(width);
      const size = x(1) - x(0);
      const gap = size >= 12 ? 1 : 0;
      block(pen, colourOf('well'), x.start, y.start, x.end, y.end);
      for (const [from, to, , amount] of matrix.cells) {
        const share = FAINTEST + (1 - FAINTEST) * (most ? amount / most : 0);
        const [left, top] = [x(placeOf(to)), y(placeOf(from))];
        const tint = shade(words.colourOf(from), share);
        block(pen, tint, left, top, left + size - gap, top + size - gap);
        if (size >= 60)
          write(
            pen,
            words.format(amount),
            left + size / 2,
            top + size / 2,
            'center',
            readableOn(tint)
          );
      }
      drawMatrixAxes(pen, matrix, x, y, words);
    },
    describe(atX, atY, width) {
      const [x, y] = scales(width);
      const cell = cells.get(`${Math.floor(y.back(atY))} ${Math.floor(x.back(atX))}`);
      return cell
        ? [
            words.tell(...cell),
            cell[4] > 1 &&
              `The heaviest of ${cell[4]} pairs here, which have ${words.format(cell[5])} together`,
          ]
        : null;
    },
  });
  return element(
    'div',
    canvas,
    ramp(words.colourOf(-1), '0', words.format(most)),
    matrix.group > 1 &&
      caption(
        `A cell covers ${matrix.group} × ${matrix.group} ranks, and has the`,
        'colour of its heaviest pair.'
      )
  );
}

function pairTable({pairs}, words) {
  const colour = (pair) => words.colourOf(pair[0]);
  return table(
    [
      rankColumn(words.from, (pair) => pair[0]),
      rankColumn(words.to, (pair) => pair[1]),
      figureColumn(words.count, (pair) => pair[2]),
      barColumn(words.amount, (pair) => pair[3], words.format, colour, pairs.rows),
    ],
    pairs.rows,
    {sortBy: words.amount, total: pairs.total, kept: 'largest, and the findings’ largest,'}
  );
}

const isInWaits = (finding) => finding.isCaused || finding.is_hang;

// No waiting is in two findings, so these rows add up to that of all ranks.
function findingTable() {
  const rows = findings.filter(isInWaits).map((finding) => ({
    finding,
    who: finding.who,
    cause: `${finding.number}. ${finding.cause}`,
    ns: finding.measured,
  }));
  const rest = facts.waited_ns - sum(rows, (row) => row.ns);
  const addsUp = rest > -0.001 * facts.waited_ns;
  const isAll = data.findings.total === findings.length;
  if (rest > 0.001 * facts.waited_ns)
    rows.push({who: '', cause: isAll ? 'In no finding' : 'All else', ns: rest});
  const colour = (row) => (row.finding && row.finding === suspected() ? 'caused' : 'plain');
  return [
    table(
      [
        wordsColumn('Finding', (row) => row.cause),
        ranksColumn('Who', (row) => row.who),
        barColumn(`Cost${IN_WINDOWS}`, (row) => row.ns, time, colour, rows),
      ],
      rows,
      {isEvidence: (row) => row.finding === focus.finding}
    ),
    caption(
      addsUp && `All ranks together waited ${time(facts.waited_ns)}${IN_WINDOWS}.`,
      'A rank that was late because it had to wait itself passes that share on, so these figures',
      'differ from the direct ones.'
    ),
  ];
}

function activityTable() {
  const {rows, total} = data.causes;
  const colour = (row) => blameColour(row.rank);
  return [
    table(
      [
        rankColumn('Rank', (row) => row.rank),
        wordsColumn('Was busy in', (row) => row.activity),
        barColumn(`Caused${IN_WINDOWS}`, (row) => row.caused_ns, time, colour, rows),
      ],
      rows,
      {sortBy: `Caused${IN_WINDOWS}`, total, shown: 6}
    ),
    findings.length && caption('One finding may take in several of these rows, or a part of one.'),
  ];
}

// Where the direct waits for the finding's ranks fall far short of its cost, the rest needs a word.
function waitsClaim(finding) {
  const {cells} = data.waits;
  if (!cells.length || !isInWaits(finding)) return null;
  const direct = sum(cells, ([late, , , ns]) => (involves(finding, late) ? ns : 0));
  const directShare = direct / sum(cells, (cell) => cell[3]);
  const isPassedOn = directShare < finding.measured / facts.waited_ns / 2;
  return (
    `Its row is highlighted, and the direct waits for ${finding.who} are red.` +
    (isPassedOn ? ' Most of the cost is in grey cells, of ranks that passed the delay on.' : '')
  );
}

export function addWaits() {
  const words = {
    from: 'Late rank',
    to: 'Waiting rank',
    count: 'Waits',
    amount: 'Waited',
    colourOf: blameColour,
    format: time,
    blames: true,
    tell: (late, waiter, count, ns) =>
      `Rank ${waiter} waited ${time(ns)} for rank ${late}, in ${counted(count, 'call')}`,
  };
  const hasFinding = findings.some(isInWaits);
  provideEvidence('waits', {label: 'Who waited', claim: waitsClaim});
  addSection(
    {id: 'waits', link: 'Waits', title: 'Who kept whom waiting'},
    !data.waits.cells.length
      ? nothing('No call was seen to wait for another rank.')
      : [
          element(
            'div.columns',
            element(
              'div',
              element('h3', `Directly${IN_WINDOWS}`),
              matrixFigure(data.waits, words),
              caption(SUSPECT_NOTE)
            ),
            element(
              'div',
              element('h3', 'At the root'),
              hasFinding ? findingTable() : activityTable()
            )
          ),
          hasFinding &&
            element(
              'details',
              element('summary', 'By rank, and by the calls between which it was busy'),
              activityTable()
            ),
          element(
            'details',
            element('summary', 'The pairs as a table'),
            pairTable(data.waits, words)
          ),
        ]
  );
}

export function addMessages() {
  const words = {
    from: 'Sender',
    to: 'Receiver',
    count: 'Messages',
    amount: 'Bytes',
    colourOf: () => 'useful',
    format: bytes,
    tell: (from, to, count, size) =>
      `Rank ${from} sent rank ${to} ${bytes(size)} in ${counted(count, 'message')}`,
  };
  const any = data.messages.cells.length > 0;
  addSection(
    {
      id: 'messages',
      title: 'Messages',
      lead: any && 'Point-to-point sends; collectives are not counted.',
    },
    any
      ? element('div.columns', matrixFigure(data.messages, words), pairTable(data.messages, words))
      : nothing('No point-to-point message was recorded.')
  );
}
