// The efficiencies of the ranks and of the GPUs.
import {caption, element, stack, tile} from './dom.js';
import {percent} from './format.js';
import {addSection, data} from './frame.js';
import {facts} from './job.js';

// The kernels of NCCL and RCCL are no work, though a GPU's own counter shows it busy in them.
const KERNELS = facts.library.includes('CCL') ? 'kernels other than collectives' : 'kernels';

function gauge(label, fraction, meaning, colour) {
  return tile(label, percent(fraction), stack([[colour, fraction]], 1), caption(meaning));
}

function product(colour, result, ...factors) {
  return element(
    'div.tiles',
    gauge(...result, colour),
    factors.map((factor, index) => [
      element('span.operator', index ? '×' : '='),
      gauge(...factor, colour),
    ])
  );
}

export function addEfficiency() {
  const of = data.efficiency;
  const onDevices =
    of.device_communication === null
      ? null
      : of.device_load_balance * of.device_communication * of.device_orchestration;
  addSection(
    {id: 'efficiency', title: 'Efficiency'},
    facts.uses_mpi
      ? product(
          'useful',
          [
            'Parallel efficiency',
            of.parallel,
            `The share of all ranks’ time outside ${facts.library}`,
          ],
          ['Load balance', of.load_balance, 'Mean useful time against the busiest rank’s'],
          ['Communication', of.communication, 'The busiest rank’s useful time against the run’s']
        )
      : element(
          'div.tiles',
          gauge(
            'Load balance',
            of.load_balance,
            'No calls between ranks were traced, so this is the mean run time against the longest',
            'useful'
          )
        ),
    of.transfer !== null &&
      product(
        'useful',
        ['Communication', of.communication, 'As above, split by a replay with an ideal network'],
        ['Serialisation', of.serialisation, 'What ranks that wait for each other leave of it'],
        ['Transfer', of.transfer, 'The run’s time with that network against the measured one']
      ),
    of.thread_efficiency !== null &&
      element(
        'div.tiles',
        gauge(
          'Thread efficiency',
          of.thread_efficiency,
          `The share of the OpenMP teams’ time outside ${facts.library} in which they did not idle`,
          'useful'
        )
      ),
    of.device_load_balance !== null &&
      product(
        'gpu',
        ['GPU efficiency', onDevices, `The share of the GPUs’ time in ${KERNELS}`],
        ['Load balance', of.device_load_balance, 'Mean kernel time against the most'],
        ['Communication', of.device_communication, 'Kernels against kernels and copies'],
        ['Orchestration', of.device_orchestration, 'The busiest GPU’s time against the run’s']
      )
  );
}
