# A view is analyzed together with its metadata, so both hooks check the whole project.
- id: mcp-app-lint
  name: mcp-app-lint
  description: Lint MCP Apps, with a copy of mcp-app-lint that is built on first use
  entry: mcp-app-lint check
  language: python
  pass_filenames: false
  types: [text]

- id: mcp-app-lint-system
  name: mcp-app-lint
  description: Lint MCP Apps, with the mcp-app-lint on PATH
  entry: mcp-app-lint check
  language: system
  pass_filenames: false
  types: [text]
