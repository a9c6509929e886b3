// The findings, each with buttons that lead to its evidence.
import {caption, element, expandable, fill, withId} from './dom.js';
import {evidenceButton, jump, placesOf} from './evidence.js';
import {time} from './format.js';
import {addSection, data, nothing} from './frame.js';
import {gainChart} from './gains.js';
import {hangDetails} from './hang.js';
import {facts, findings} from './job.js';

function costFigures(finding) {
  const error = finding.evidence.get('cost_error');
  const about = finding.isEstimate ? 'about ' : '';
  return element(
    'aside',
    element('b', about + time(finding.cost_ns)),
    `of ${finding.loss}, summed over ranks`,
    finding.isEstimate && [
      `; estimated for the whole run${error ? `, ±\u00a0${time(error.value)}` : ''}`,
      element('b', time(finding.measured)),
      'measured in the windows, as the tables hold it',
    ],
    finding.saving_ns >= 0 && [
      element('b', about + time(finding.saving_ns)),
      `of run time to gain, ${finding.rule ? 'by a replay' : 'by an estimate'}`,
    ]
  );
}

// So that no line ends between a figure and its unit.
function withWholeFigures(text) {
  return text
    .split(/([\d.]+ (?:[mu]?s|[KMGT]iB)\b)/)
    .map((piece, index) => (index % 2 ? element('span.figure', piece) : piece));
}

function findingCard(finding) {
  const card = element(
    'article.finding',
    element(
      'div',
      element('h3', `${finding.number}. ${finding.title}: `, expandable(finding.cause, 90)),
      element('p', withWholeFigures(finding.text)),
      finding.next_step && element('p', element('b', 'Next: '), finding.next_step),
      element('div.toolbar')
    ),
    costFigures(finding)
  );
  card.tabIndex = -1;
  return withId(`finding-${finding.number}`, card);
}

export function addFindings() {
  const reason =
    facts.uses_mpi && facts.ranks > 1
      ? 'in what was recorded, no single cause of waiting is large enough to name'
      : 'no calls between ranks were traced, so none can be seen to wait for another';
  addSection(
    {id: 'findings', title: 'Findings'},
    findings.length ? findings.map(findingCard) : nothing(`None: ${reason}.`),
    data.findings.total > findings.length &&
      caption(`The first ${findings.length} of ${data.findings.total}; report --all has the rest.`),
    hangDetails(),
    gainChart()
  );
}

// Once every section has provided its evidence.
export function linkFindings() {
  for (const finding of findings) {
    const places = placesOf(finding);
    const card = document.getElementById(`finding-${finding.number}`);
    if (!places.length) continue;
    fill(
      card.querySelector('.toolbar'),
      'Evidence',
      places.map((place) => evidenceButton(finding, place))
    );
    // Selecting some of its text, to copy it, is no click.
    card.addEventListener('click', () => String(getSelection()) || jump(finding, places[0]));
  }
}
