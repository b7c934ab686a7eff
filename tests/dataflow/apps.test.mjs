// Apps on real libraries. Each faulty variant is an injection, and each safe variant is proven safe.
import { BUNDLER_BY_APP, readApp } from "./apps.mjs";
import { buildSource } from "./builds.mjs";
import { lintScripts } from "./linter.mjs";
import { testOutcome } from "./outcomes.mjs";

const cases = [];
for (const [name, bundler] of Object.entries(BUNDLER_BY_APP)) {
  for (const [variant, expected] of Object.entries({ faulty: "found", safe: "safe" })) {
    const source = readApp(name, variant);
    cases.push(
      { name: `${name}/${variant}/source`, script: source, expected },
      { name: `${name}/${variant}/bundle`, script: await buildSource(bundler, source), expected },
    );
  }
}
const outcomes = lintScripts(cases.map(({ script }) => script));
cases.forEach(({ name, expected }, index) => testOutcome(name, outcomes[index], [expected]));
