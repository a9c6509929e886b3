// Code objects and GPUs, and how far the data can be trusted.
import {caption, element, tile, withId} from './dom.js';
import {provideEvidence} from './evidence.js';
import {bytes, counted, rankSpans, scaled, time, whole} from './format.js';
import {addSection, data, nothing} from './frame.js';
import {facts, focus, involvesAny, known} from './job.js';
import {barColumn, figureColumn, ranksColumn, table, wordsColumn} from './table.js';

const isItsGpu = (finding, row) => involvesAny(finding, row.who);

function isItsCode(finding, {who}) {
  const isInside = ([first, last]) =>
    finding.spans.some(([from, to]) => from <= first && to >= last);
  const spans = rankSpans(who);
  return finding && finding.kind === 'different_code' && spans && spans.every(isInside);
}

function symbolTable(object) {
  const uses = ['Vector registers', 'Scalar registers', 'Shared bytes', 'Scratch bytes'];
  return (
    object.symbol_count &&
    element(
      'details',
      element('summary', `${counted(object.symbol_count, 'kernel')} in ${object.hash.slice(0, 8)}`),
      table(
        [
          wordsColumn('Kernel', (symbol) => symbol.name),
          ...uses.map((title, index) => figureColumn(title, (symbol) => known(symbol.uses[index]))),
        ],
        object.symbols,
        {total: object.symbol_count, kept: 'first'}
      )
    )
  );
}

function deviceTable() {
  const {rows, total} = data.devices;
  const isEvidence = (row) => isItsGpu(focus.finding, row);
  const made = element(
    'div',
    element('h3', 'GPUs'),
    table(
      [
        wordsColumn('Node', (row) => row.host),
        wordsColumn('Address', (row) => row.address),
        wordsColumn('Model', (row) => row.model),
        ranksColumn('Used by', (row) => row.who || 'no rank'),
        figureColumn('Copies outside kernels', (row) => known(row.copy_ns), time),
        barColumn('Kernels', (row) => known(row.kernel_ns), time, 'gpu', rows),
      ],
      rows,
      {sortBy: 'Kernels', total, kept: 'busiest', isEvidence}
    )
  );
  return withId('devices', made);
}

function devicesClaim(finding) {
  const own = data.devices.rows.filter((row) => isItsGpu(finding, row));
  if (!own.length || (finding.activity_kind !== 'gpu_wait' && finding.part_kind !== 'kernel'))
    return null;
  const [{host, address, who, kernel_ns: ns}] = own;
  return (
    `${own.length > 1 ? 'One of its GPUs' : 'Its GPU'}, ${host} ${address}, is used by ${who}` +
    (ns < 0 ? '.' : `, and ran kernels for ${time(ns)} in all.`)
  );
}

function codeClaim(finding) {
  const own = data.code_objects.rows.find((row) => isItsCode(finding, row));
  return own && `The code object ${own.hash.slice(0, 8)} is loaded only by ${own.who}.`;
}

export function addCodeObjects() {
  const {rows, total} = data.code_objects;
  if (!total && !data.devices.total) return;
  provideEvidence('code', {label: 'Code objects', claim: codeClaim});
  provideEvidence('devices', {label: 'GPUs', claim: devicesClaim});
  addSection(
    {id: 'code', link: 'Code', title: 'Code objects'},
    !total
      ? nothing('No GPU code was seen to be loaded.')
      : [
          table(
            [
              wordsColumn('Hash', (row) => row.hash.slice(0, 8)),
              wordsColumn('Source', (row) => row.uri),
              ranksColumn('Loaded by', (row) => row.who),
              figureColumn('Size', (row) => row.bytes, bytes),
              figureColumn('Loads', (row) => row.loads),
              figureColumn('Unloads', (row) => row.unloads),
              figureColumn('Time to load', (row) => known(row.load_ns), time),
            ],
            rows,
            {total, kept: 'first', isEvidence: (row) => isItsCode(focus.finding, row)}
          ),
          rows.filter((row) => row.symbols.length).map(symbolTable),
        ],
    data.devices.total && deviceTable()
  );
}

function clockTable() {
  const {rows, total} = data.nodes;
  return [
    element('h3', 'Clocks'),
    table(
      [
        wordsColumn('Node', (row) => row.host),
        wordsColumn('Aligned by', (row) => row.method),
        figureColumn('Offset at the start', (row) => row.offset_ns, time),
        figureColumn(
          'Right to within',
          (row) => known(row.bound_ns),
          (ns) => (ns === null ? 'no bound' : time(ns))
        ),
        figureColumn('Drift, ppm', (row) => row.drift_ppm, scaled),
        facts.energy_j !== null && figureColumn('CPU energy, J', (row) => row.energy_j, scaled),
      ],
      rows,
      {total, shown: 5, kept: 'least certain'}
    ),
  ];
}

export function addQuality() {
  const {gaps} = data.ranks;
  const bound = data.nodes.rows[0].bound_ns;
  const unmatched = facts.unmatched_sends + facts.unmatched_receives + facts.unmatched_collectives;
  addSection(
    {id: 'quality', link: 'Quality', title: 'Quality of the data'},
    element(
      'div.tiles.small',
      tile(
        'Ranks with data',
        `${whole(facts.ranks)} of ${whole(facts.size)}`,
        caption(
          facts.missing && `None from ${facts.missing}.`,
          gaps.unfinished && `${whole(gaps.unfinished)} did not finish.`
        )
      ),
      tile(
        'Events',
        whole(facts.events),
        caption(
          `${whole(gaps.dropped)} dropped.`,
          gaps.cut && `${counted(gaps.cut, 'trace')} cut short.`
        )
      ),
      tile(
        'Matched messages',
        whole(facts.matched_messages),
        caption(
          unmatched
            ? `Unmatched: ${counted(facts.unmatched_sends, 'send')},` +
                ` ${counted(facts.unmatched_receives, 'receive')},` +
                ` ${counted(facts.unmatched_collectives, 'collective')}.`
            : 'None unmatched.',
          facts.acausal_messages &&
            `Received before being sent, by the clocks: ${whole(facts.acausal_messages)}.`
        )
      ),
      tile(
        'Clock error',
        facts.nodes === 1 ? 'None' : bound < 0 ? 'Not bounded' : `≤ ${time(bound)}`,
        caption(facts.nodes === 1 ? 'One node, one clock.' : 'On the worst node, at the start.')
      )
    ),
    facts.nodes > 1 && clockTable(),
    caption(`Made by rankskew ${facts.version}.`)
  );
}
