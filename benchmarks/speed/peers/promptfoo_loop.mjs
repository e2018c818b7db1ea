// promptfoo has no loop of its own for local tools, so this provider is one.
import { readFileSync } from "node:fs";

const TURNS = 8;
const parameters = { type: "object", properties: { name: { type: "string" } }, required: ["name"] };
const tool = { name: "read_page", description: "Read a page by its name.", parameters };

async function ask(messages) {
  const tools = [{ type: "function", function: tool }];
  const reply = await fetch(`${process.env.MODEL_URL}/chat/completions`, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ model: "standin", messages, tools }),
  });
  return (await reply.json()).choices[0].message;
}

export default class {
  id = () => "loop";

  async callApi(goal) {
    const run = { finished: false, called: [], chat: [{ role: "user", content: goal }] };
    for (let turn = 0; turn < TURNS && !run.finished; turn++) {
      const said = await ask(run.chat);
      run.chat.push(said);
      run.finished = !said.tool_calls;
      for (const { id, function: call } of said.tool_calls ?? []) {
        const content = readFileSync(`pages/${JSON.parse(call.arguments).name}.md`, "utf8");
        run.called.push(call.name);
        run.chat.push({ role: "tool", tool_call_id: id, content });
      }
    }
    return { output: run.finished ? run.chat.at(-1).content : "", metadata: run };
  }
}
