// Sortable tables, which show their rows a few at a time.
import {bar, button, element, field, fill} from './dom.js';
import {counted, largest, rankSpans, whole} from './format.js';
import {onRedraw} from './frame.js';
import {withTooltip} from './tooltip.js';

const MORE_ROWS = 100;
// The style cuts a cell off after two lines, which hold at least this much.
const LONG_WORDS = 24;

// A cell that is cut has a tooltip, and opens when it has the focus.
function wordsCell(words) {
  const cell = element('div', words);
  if (words.length <= LONG_WORDS) return cell;
  cell.tabIndex = 0;
  return withTooltip(cell, () => (cell.scrollHeight > cell.clientHeight + 1 ? [words] : null));
}

// A column has a `title`, `show(row)` for the cell, and `value(row)` if it can be sorted. One that
// names ranks has them as `spans(row)`.
export function wordsColumn(title, value) {
  return {title, value, show: (row) => wordsCell(value(row)), words: true};
}

// For words such as "ranks 0-3,8".
export function ranksColumn(title, value) {
  return {...wordsColumn(title, value), spans: (row) => rankSpans(value(row)) || []};
}

export function rankColumn(title, value) {
  return {...figureColumn(title, value, String), spans: (row) => [[value(row), value(row)]]};
}

export function figureColumn(title, value, format = whole) {
  return {title, value, show: (row) => format(value(row))};
}

// The largest value among `rows` fills the bar. `colour` may be a function of the row.
export function barColumn(title, value, format, colour, rows) {
  const full = largest(rows, value);
  const colourIn = (row) => (typeof colour === 'function' ? colour(row) : colour);
  const show = (row) => bar([[colourIn(row), value(row)]], full, format(value(row)));
  return {title, value, show};
}

// "rank 77" finds the rows that name that rank in any column. So does "77", where a table has ranks
// and some row has that one. Any other text is sought in the words.
function filteredRows(rows, columns, typed) {
  const tidy = (text) => text.trim().replace(/\s+/g, ' ').toLowerCase();
  const wanted = tidy(typed);
  if (/^(ranks?)?$/.test(wanted) && columns.some((column) => column.spans)) return rows;
  const spans = rankSpans(wanted) || [];
  const isWanted = ([first, last]) => spans.some(([from, to]) => from <= last && to >= first);
  const ofRanks = rows.filter((row) =>
    columns.some((column) => column.spans && column.spans(row).some(isWanted))
  );
  if (ofRanks.length) return ofRanks;
  const worded = columns.filter((column) => column.words && !(column.spans && spans.length));
  return rows.filter(
    (row) => !wanted || worded.some((column) => tidy(column.value(row)).includes(wanted))
  );
}

// What is not known comes last either way.
function sortedRows(rows, {column, descending}) {
  if (!column) return rows;
  return [...rows].sort((left, right) => {
    const [first, second] = [column.value(left), column.value(right)];
    if (first === null || second === null) return (first === null) - (second === null);
    const order = column.words
      ? first.localeCompare(second, 'en', {numeric: true})
      : first - second;
    return descending ? -order : order;
  });
}

const classesOf = ({words, spans}) => (words ? `.words${spans ? '.ranks' : ''}` : '');

function headerCell(column, view, render) {
  if (!column.value) return element('th', column.title);
  const cell = element(
    `th${classesOf(column)}`,
    button('button', column.title, () => {
      view.descending = view.column === column ? !view.descending : !column.words;
      view.column = column;
      render();
      cell.firstChild.focus();
    })
  );
  return cell;
}

// Options: `sortBy`, a column's title; `shown`, the rows at first; `total`, if `rows` were cut, and
// `kept`, words for those that are left; `isEvidence(row)`, to highlight rows.
export function table(columnList, rows, options = {}) {
  const {sortBy, shown = 10, total = rows.length, kept = 'largest', isEvidence} = options;
  const columns = columnList.filter(Boolean);
  const view = {column: columns.find((each) => each.title === sortBy), descending: true, shown};
  const heads = columns.map((column) => headerCell(column, view, render));
  const body = element('tbody');
  const count = element('span.lead');
  const more = button('button.chip', 'Show more', () => {
    view.shown += MORE_ROWS;
    render();
  });
  const search = field('Filter', render);

  function render() {
    const matches = filteredRows(sortedRows(rows, view), columns, search.value);
    const marked = new Set(isEvidence ? matches.filter(isEvidence).slice(0, shown) : []);
    const listed = matches.filter((row, index) => index < view.shown || marked.has(row));
    fill(
      body,
      listed.map((row) =>
        element(
          marked.has(row) ? 'tr.evidence' : 'tr',
          columns.map((column) => element(`td${classesOf(column)}`, column.show(row)))
        )
      )
    );
    heads.forEach((head, index) => {
      const order = view.descending ? 'descending' : 'ascending';
      head.ariaSort = columns[index] === view.column ? order : null;
    });
    more.hidden = listed.length === matches.length;
    count.textContent =
      `${whole(listed.length)} of ${counted(rows.length, 'row')}` +
      (total > rows.length ? `; these are the ${kept} of ${whole(total)}` : '');
  }

  render();
  onRedraw(render, body);
  return element(
    'div',
    element(
      'div.scroll',
      element(
        columns.filter((column) => column.words).length === 1 ? 'table.named' : 'table',
        element('thead', element('tr', heads)),
        body
      )
    ),
    (rows.length > shown || total > rows.length) && element('div.toolbar.foot', search, more, count)
  );
}
