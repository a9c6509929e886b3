// What lies under the pointer on the timeline, in words.
import {bytes, capital, counted, exactTime, time, whole} from './format.js';
import {facts} from './job.js';
import {CROWDED, arrowOf, fateIn, inView, nameOf} from './lanes.js';
import {MARK, isPolls} from './marks.js';

const REACH = {mouse: 3, finger: 10};

export function describeMessage(message) {
  return [
    `Message from rank ${message.from} to rank ${message.to}`,
    message.detail < 1000
      ? bytes(message.detail)
      : `${bytes(message.detail)} (${whole(message.detail)} bytes)`,
    `Sent at ${exactTime(message.start)}`,
    `Received at ${exactTime(message.end)}, ${time(message.duration)} later`,
  ];
}

function describeState(mark, place) {
  if (mark.kind !== MARK.work)
    return [nameOf(mark), place, `Off the CPU for ${time(mark.duration)}`];
  return [
    mark.name,
    place,
    `About ${time(mark.duration)}, by ${counted(mark.count, 'sample')} of ${time(mark.detail)}`,
  ];
}

function describeMark(scene, lane, mark) {
  const thread = mark.thread ? `, thread ${mark.thread}` : '';
  const place = `Rank ${lane.rank}${thread}, at ${exactTime(mark.start)}`;
  if (mark.kind >= MARK.work) return describeState(mark, place);
  const moves = !isPolls(mark) && mark.kind !== MARK.region && mark.detail > 0;
  const members = scene.meetings.get(mark.meeting);
  const last = members && members.reduce((a, b) => (b.start > a.start ? b : a));
  return [
    mark.name,
    place,
    mark.count
      ? `Took ${time(mark.duration)}`
      : `${capital(fateIn(lane))}; seen for ${time(mark.duration)}`,
    isPolls(mark) && `${counted(mark.count, 'poll')}, ${time(mark.detail)} inside ${facts.library}`,
    mark.wait && `Waited ${time(mark.wait)} for rank ${mark.other}: ${mark.pattern}`,
    mark.kind === MARK.offloaded && 'It runs beside the program, which need not wait for it',
    last && `A collective; of the ranks that are drawn, rank ${last.rank} entered last`,
    moves && bytes(mark.detail),
    ...scene.messages
      .filter((message) => message.to === lane.rank && message.end === mark.end)
      .slice(0, 4)
      .map((message) => `Received ${bytes(message.detail)} from rank ${message.from}`),
  ];
}

function distanceFrom([[fromX, fromY], [toX, toY]], atX, atY) {
  const [across, down] = [toX - fromX, toY - fromY];
  const along = ((atX - fromX) * across + (atY - fromY) * down) / (across ** 2 + down ** 2 || 1);
  const share = Math.max(0, Math.min(1, along));
  return Math.hypot(atX - fromX - share * across, atY - fromY - share * down);
}

// The message whose arrow is nearest, if any is within reach.
function messageAt(scene, x, atX, atY, reach) {
  let [nearest, least] = [null, reach];
  for (const message of scene.messages.filter(inView(x))) {
    const distance = distanceFrom(arrowOf(x, scene, message), atX, atY);
    if (distance < least) [nearest, least] = [message, distance];
  }
  return nearest;
}

// Among many arrows, one is always near, so then they are read only between the lanes.
export function describeScene(scene, x, {atX, atY, isTouch}, withMessages) {
  const lane = scene.lanes.filter((each) => each.top <= atY).pop();
  if (!lane || atX < x.start) return null;
  const reach = isTouch ? REACH.finger : REACH.mouse;
  const readsArrows = atY > lane.bottom || scene.messages.filter(inView(x)).length <= CROWDED;
  const message = withMessages && readsArrows && messageAt(scene, x, atX, atY, reach);
  if (message) return describeMessage(message);
  const near = (slack) =>
    lane.marks
      .filter(
        (mark) =>
          atY >= mark.top &&
          atY <= mark.bottom &&
          x(mark.start) - slack <= atX &&
          x(mark.end) + slack >= atX
      )
      .pop();
  const mark = near(0) || near(reach - 1);
  const ns = x.back(atX);
  if (mark) return describeMark(scene, lane, mark);
  if (atY > lane.floor || ns < lane.start_ns || ns > lane.end_ns) return null;
  const place = `Rank ${lane.rank} on ${lane.host}, at ${exactTime(ns)}`;
  if (lane.gaps.some(([start, end]) => ns >= start && ns < end)) return [place, 'Not recorded'];
  return [
    place,
    lane.events.left_out || lane.dropped ? 'Useful, or in an event that is left out' : 'Useful',
  ];
}
