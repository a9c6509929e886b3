// Figures on a canvas, which stay sharp and follow the page's width and theme.
import {element} from './dom.js';
import {shortened, timeUnit} from './format.js';
import {onRedraw} from './frame.js';
import {withTooltip} from './tooltip.js';

export const AXIS_HEIGHT = 38;

const colours = new Map();

export function colourOf(name) {
  const key = `${document.documentElement.dataset.theme} ${name}`;
  if (!colours.has(key))
    colours.set(
      key,
      getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim()
    );
  return colours.get(key);
}

// From the colour `ground` at 0 to the colour at 1.
export function shade(name, share, ground = 'well') {
  const channel = (colour, at) => parseInt(colourOf(colour).slice(at, at + 2), 16);
  const mixed = (at) => Math.round(share * channel(name, at) + (1 - share) * channel(ground, at));
  return `rgb(${mixed(1)},${mixed(3)},${mixed(5)})`;
}

// Of 'ink' and 'card', the one that is easier to read on a colour from `shade`. This is the
// contrast ratio of WCAG 2, with a plain gamma.
export function readableOn(tint) {
  const linear = (channel) => (channel / 255) ** 2.2;
  const light = ([red, green, blue]) =>
    0.05 + 0.2126 * linear(red) + 0.7152 * linear(green) + 0.0722 * linear(blue);
  const ratio = (name) => light(shade(name, 1).match(/\d+/g)) / light(tint.match(/\d+/g));
  const contrast = (name) => Math.max(ratio(name), 1 / ratio(name));
  return contrast('ink') > contrast('card') ? 'ink' : 'card';
}

// `height(width)` is in CSS pixels, as is all that `draw(pen, width, height)` paints.
export function figure({label, height, draw, describe}) {
  const canvas = element('canvas');
  canvas.setAttribute('role', 'img');
  canvas.ariaLabel = label;
  let drawnWidth = 0;
  function paint() {
    drawnWidth = canvas.clientWidth;
    if (!drawnWidth) return;
    const tall = Math.round(height(drawnWidth));
    const density = Math.max(2, Math.ceil(devicePixelRatio));
    canvas.style.height = `${tall}px`;
    canvas.width = drawnWidth * density;
    canvas.height = tall * density;
    const pen = canvas.getContext('2d');
    pen.scale(density, density);
    pen.font = `12px ${getComputedStyle(document.body).fontFamily}`;
    pen.textBaseline = 'middle';
    // Opaque, so that the browser's "Save image" gives a picture that works on any slide.
    block(pen, colourOf('card'), 0, 0, drawnWidth, tall);
    draw(pen, drawnWidth, tall);
  }
  const refit = () => canvas.clientWidth !== drawnWidth && paint();
  new ResizeObserver(() => requestAnimationFrame(refit)).observe(canvas);
  onRedraw(paint);
  withTooltip(canvas, (x, y, isTouch) => describe(x, y, drawnWidth, isTouch));
  return {canvas, paint};
}

// On whole pixels of the canvas, so that neighbours leave no seam. `paint` is a CSS colour.
export function block(pen, paint, left, top, right, bottom) {
  const [x, y] = [Math.round(2 * left) / 2, Math.round(2 * top) / 2];
  pen.fillStyle = paint;
  pen.fillRect(x, y, Math.round(2 * right) / 2 - x, Math.round(2 * bottom) / 2 - y);
}

export function write(pen, text, x, y, align = 'left', colour = 'soft') {
  pen.fillStyle = colourOf(colour);
  pen.textAlign = align;
  pen.fillText(text, x, y);
}

// As much of the text as fits that width.
export function fitted(pen, text, width) {
  let length = Math.min([...text].length, Math.floor(width / 4));
  while (length > 2 && pen.measureText(shortened(text, length)).width > width)
    length -= Math.ceil(length / 16);
  return length > 2 || length === text.length ? shortened(text, length) : '';
}

// A null among the points breaks the line.
export function stroke(pen, colour, width, points) {
  pen.strokeStyle = colourOf(colour);
  pen.lineWidth = width;
  pen.lineJoin = pen.lineCap = 'round';
  pen.beginPath();
  points.forEach((point, index) => {
    if (point && !points[index - 1]) pen.moveTo(...point);
    if (point) pen.lineTo(...point);
  });
  pen.stroke();
}

export function scale(from, to, start, end) {
  const place = (value) => start + ((value - from) / (to - from)) * (end - start);
  place.back = (at) => from + ((at - start) / (end - start)) * (to - from);
  return Object.assign(place, {from, to, start, end});
}

// Round values from `from` to `to`: at most about `count`.
export function ticks(from, to, count) {
  const rough = (to - from) / Math.max(1, count);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const values = [];
  for (let at = Math.ceil(from / step); at * step <= to && values.length <= count; at++)
    values.push(at * step);
  return {values, step};
}

export function timeAxis(pen, x, top, title) {
  // Deep in a zoom, the labels have many digits.
  const digits = Math.max(0, Math.log10(x.to / (x.to - x.from)));
  const room = Math.max(title ? 90 : 55, 60 + 8 * digits);
  const fewer = ticks(x.from, x.to, (x.end - x.start) / room);
  // One label alone gives no scale.
  const {values, step} = fewer.values.length > 1 ? fewer : ticks(x.from, x.to, 5);
  const [unitNs, unit] = timeUnit(x.to);
  const places = Math.max(0, Math.ceil(-Math.log10(step / unitNs) - 1e-9));
  let free = -Infinity;
  for (const value of values) {
    const text = `${(value / unitNs).toFixed(places)} ${unit}`;
    const half = pen.measureText(text).width / 2;
    stroke(pen, 'mpi', 1, [
      [x(value), top],
      [x(value), top + 4],
    ]);
    const middle = Math.min(x(value), x.end - half);
    if (middle - half < free) continue;
    write(pen, text, middle, top + 13, 'center');
    free = middle + half + 8;
  }
  if (title)
    write(pen, 'Time since the first process started', (x.start + x.end) / 2, top + 30, 'center');
}

export function valueAxis(pen, y, left, right, format) {
  for (const value of ticks(y.from, y.to, Math.max(2, (y.start - y.end) / 28)).values) {
    stroke(pen, 'line', 1, [
      [left, y(value)],
      [right, y(value)],
    ]);
    write(pen, format(value), left - 6, y(value), 'right');
  }
}
