import assert from "node:assert/strict";
import { test } from "node:test";
import KNOWN_FAILURES from "./known-failures.json" with { type: "json" };

const findKnownFailure = (name) => KNOWN_FAILURES.find(({ tests }) => tests.includes(name));

/**
 * Registers a test that `actual` is one of the `expected` outcomes, and prints `script` if it is not.
 * A test in known-failures.json is a todo test for as long as it fails.
 */
export function testOutcome(name, actual, expected, script = "") {
  const isExpected = expected.includes(actual);
  const failure = findKnownFailure(name);
  // A known failure must not get worse: "unverified" is the least harmful wrong outcome.
  const isKnown = !isExpected && failure && [failure.outcome, "unverified"].includes(actual);
  test(name, { todo: isKnown ? failure.cause : false }, () => {
    assert.ok(isExpected, `the outcome is ${actual}, expected ${expected.join(" or ")}\n${script}`.trim());
  });
}
