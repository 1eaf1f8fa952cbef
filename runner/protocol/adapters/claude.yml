program: claude
install: npm install --global @anthropic-ai/claude-code
provider: anthropic
protocols: [messages]
args:
  - --print
  - --model={model}
  - --output-format=stream-json
  - --verbose
  - --no-session-persistence
  - --dangerously-skip-permissions
  # These keep out the repository's hooks, settings, MCP servers and commands.
  - --bare
  - --setting-sources=user
  - --strict-mcp-config
  - --disable-slash-commands
env:
  ANTHROPIC_BASE_URL: "{url}"
  ANTHROPIC_API_KEY: "{token}"
  ANTHROPIC_DEFAULT_HAIKU_MODEL: "{model}"
  CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1"
  # Without it, the program refuses to skip permissions as root.
  IS_SANDBOX: "1"
events:
  - { is: call, each: /message/content, when: { /type: tool_use }, id: /id, tool: /name, text: /input }
  - { is: call-failed, each: /message/content, when: { /is_error: true }, id: /tool_use_id }
  - { is: call-ended, each: /message/content, when: { /type: tool_result }, id: /tool_use_id }
  - { is: answer, when: { /type: result }, text: /result }
  - { is: failure, when: { /type: result, /is_error: true }, text: /result }
