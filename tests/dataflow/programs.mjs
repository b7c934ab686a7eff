// Generates and runs programs. A program is a list of steps, each `{ construct, carrier? }`.
import { setTimeout as sleep } from "node:timers/promises";
import { CARRIERS, STRING_OPERATIONS, TRANSFERS } from "./constructs.mjs";

const MARKER = "<img src=x onerror=alert(1)>";
const TIMEOUT_MS = 5000;

/** Returns a linear congruential generator of integers below its argument. */
function createRandom(seed) {
  let state = seed;
  return (limit) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * limit);
  };
}

export function listSteps() {
  const transfers = Object.keys(TRANSFERS).flatMap((construct) =>
    Object.keys(CARRIERS).map((carrier) => ({ construct, carrier })),
  );
  return [...transfers, ...Object.keys(STRING_OPERATIONS).map((construct) => ({ construct }))];
}

/** Composes 2 to 5 steps per program, about a quarter of them string operations. */
export function generatePrograms(seed, programCount) {
  const steps = listSteps();
  const getRandom = createRandom(seed);
  // An `element` step contains the sink, so no step can follow it.
  const transfers = steps.filter((step) => step.carrier && step.carrier !== "element");
  const operations = steps.filter((step) => !step.carrier);
  const pickStep = () => {
    const candidates = getRandom(4) === 0 ? operations : transfers;
    return candidates[getRandom(candidates.length)];
  };
  return Array.from({ length: programCount }, () => Array.from({ length: 2 + getRandom(4) }, pickStep));
}

export function formatProgram(steps) {
  return steps.map(({ construct, carrier }) => (carrier ? `${construct}/${carrier}` : construct)).join(" + ");
}

function expandTemplate(template, input, output, getRest) {
  return template
    .replaceAll(/\bIN\b/g, input)
    .replace(/OUT«(.*?)»/, (_, value) => `{\nconst ${output} = ${value};\n{ ${getRest()} }\n}`);
}

function renderSteps(steps, index) {
  const [input, output] = [`value${index}`, `value${index + 1}`];
  if (index === steps.length) return `document.getElementById("root").innerHTML = ${input};`;
  const { construct, carrier } = steps[index];
  const getRest = () => renderSteps(steps, index + 1);
  if (!carrier) return expandTemplate(STRING_OPERATIONS[construct], input, output, getRest);

  const addIndex = (template) => template.replaceAll(/ID\b/g, index);
  const [before, carried, after] = addIndex(CARRIERS[carrier]).split(/MOVE«(.*?)»/);
  const expandCarrier = (part) => expandTemplate(part.replaceAll("MOVED", `moved${index}`), input, output, getRest);
  const transfer = expandTemplate(addIndex(TRANSFERS[construct]), `carried${index}`, `moved${index}`, () => expandCarrier(after));
  return `${expandCarrier(before)}const carried${index} = ${expandCarrier(carried)};\n${transfer}`;
}

export function renderProgram(steps, source = "window.openai.toolOutput.title") {
  return `const value0 = ${source};\n${renderSteps(steps, 0)}`;
}

/** Runs `script`, and resolves to whether it writes the tool result's markup to `innerHTML`. */
export function runProgram(script) {
  const { promise, resolve } = Promise.withResolvers();
  const element = {
    set innerHTML(html) {
      resolve(String(html).includes(MARKER));
    },
  };
  const window = { openai: { toolOutput: { title: MARKER } } };
  const run = new Function("window", "globalThis", "document", `"use strict";\n${script}`);
  run(window, window, { getElementById: () => element });
  return Promise.race([promise, sleep(TIMEOUT_MS, false, { ref: false })]);
}
