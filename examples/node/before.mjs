// Answers from the shop's notes, and keeps them up to date.
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const { OPENAI_BASE_URL = "https://api.openai.com/v1", OPENAI_API_KEY, OPENAI_MODEL } = process.env;
const server = "node_modules/@modelcontextprotocol/server-filesystem/dist/index.js";
const transport = new StdioClientTransport({ command: "node", args: [server, "notes"] });

const mcp = new Client({ name: "notes-keeper", version: "1.0.0" });
await mcp.connect(transport);
const tools = (await mcp.listTools()).tools.map(({ name, description, inputSchema }) => ({
  type: "function",
  function: { name, description, parameters: inputSchema },
}));
const messages = [
  { role: "system", content: "You keep an ink shop's notes: returns.md and shipping.md." },
  { role: "user", content: process.argv[2] },
];

async function ask() {
  const response = await fetch(`${OPENAI_BASE_URL}/chat/completions`, {
    method: "POST",
    headers: { "Content-Type": "application/json", Authorization: `Bearer ${OPENAI_API_KEY}` },
    body: JSON.stringify({ model: OPENAI_MODEL, messages, tools }),
  });
  if (!response.ok) throw new Error(`the model's server answered ${response.status}`);
  const { message, finish_reason } = (await response.json()).choices[0];
  const isCutOff = finish_reason === "length" && !message.tool_calls?.length;
  return isCutOff ? { content: "" } : message;
}

let reply;
while ((reply = await ask()).tool_calls?.length) {
  messages.push(reply);
  for (const { id, function: call } of reply.tool_calls) {
    const result = await mcp.callTool({ name: call.name, arguments: JSON.parse(call.arguments) });
    const content = result.content.map((part) => part.text ?? "").join("\n");
    messages.push({ role: "tool", tool_call_id: id, content });
  }
}
console.log(reply.content);
await mcp.close();
