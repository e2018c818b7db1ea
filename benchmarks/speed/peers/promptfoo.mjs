// promptfoo stores each run itself, and fails unless all of them pass.
import { readFileSync } from "node:fs";

const script = (claim) => ({
  type: "javascript",
  value: `context.providerResponse.metadata.${claim}`,
});

function test(line) {
  const expected = JSON.parse(line);
  const uses = expected.uses.map((tool) => script(`called.includes("${tool}")`));
  const has = { type: "contains-all", value: expected.answer_has };
  return { vars: { goal: expected.goal }, assert: [script("finished"), ...uses, has] };
}

export default {
  prompts: ["{{goal}}"],
  providers: ["file://promptfoo_loop.mjs"],
  tests: readFileSync("cases.jsonl", "utf8").trimEnd().split("\n").map(test),
};
