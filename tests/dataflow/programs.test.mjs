// Whenever a program moves the tool result to `innerHTML` in Node.js, the linter does not pass it.
// DATAFLOW_SEED selects other compositions.
import assert from "node:assert/strict";
import { test } from "node:test";
import { lintScripts } from "./linter.mjs";
import { testOutcome } from "./outcomes.mjs";
import { formatProgram, generatePrograms, listSteps, renderProgram, runProgram } from "./programs.mjs";

const SEED = Number(process.env.DATAFLOW_SEED ?? 1);
const PROGRAM_COUNT = 500;
const CONSTANT_SOURCE = '"<b>constant</b>"';

const lintPrograms = (programs, source) => lintScripts(programs.map((steps) => renderProgram(steps, source)));

const singleSteps = listSteps().map((step) => [step]);
const programs = [...singleSteps, ...generatePrograms(SEED, PROGRAM_COUNT)];

test("the marker reaches the sink in every program", async () => {
  for (const program of programs) {
    const script = renderProgram(program);
    assert.ok(await runProgram(script), script);
  }
});

test("a constant is neither the marker nor an injection", async () => {
  const outcomes = lintPrograms(singleSteps, CONSTANT_SOURCE);
  for (const [index, program] of singleSteps.entries()) {
    const script = renderProgram(program, CONSTANT_SOURCE);
    assert.equal(await runProgram(script), false, script);
    assert.equal(outcomes[index], "safe", script);
  }
});

lintPrograms(programs).forEach((outcome, index) => {
  const program = programs[index];
  testOutcome(formatProgram(program), outcome, ["found", "unverified"], renderProgram(program));
});
