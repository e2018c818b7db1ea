name: notes-keeper
entry:
  command: [node, agent.mjs, "{goal}"]
  no_other_tools: true
  version: "1"   # raise it when OPENAI_MODEL changes, which Tenure cannot see
sources:
  files:
    mcp: [node, node_modules/@modelcontextprotocol/server-filesystem/dist/index.js, notes]
tools:
  read_text_file: {source: files, effect: read, private: false}
  write_file: {source: files, effect: write, target: path, internal: true}
