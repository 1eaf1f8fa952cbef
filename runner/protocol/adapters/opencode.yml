program: opencode
install: npm install --global opencode-ai
protocols: [chat, responses, messages, gemini]
protocol-names:
  chat: "@ai-sdk/openai-compatible"
  responses: "@ai-sdk/openai"
  messages: "@ai-sdk/anthropic"
  gemini: "@ai-sdk/google"
# A title of its own saves the request that would make one up.
args: [run, "--model=patchlock/{model}", --format=json, --title=patchlock, --auto, --pure]
env:
  OPENCODE_CONFIG_CONTENT: |
    {
      "provider": {
        "patchlock": {
          "npm": "{protocol}",
          "options": { "baseURL": "{url}/v1", "apiKey": "{token}" },
          "models": { "{model}": { "limit": { "context": {context}, "output": 32000 } } }
        }
      },
      "share": "disabled",
      "snapshot": false,
      "formatter": false,
      "lsp": false
    }
  OPENCODE_DISABLE_AUTOUPDATE: "1"
  OPENCODE_DISABLE_CLAUDE_CODE: "1"
  OPENCODE_DISABLE_DEFAULT_PLUGINS: "1"
  OPENCODE_DISABLE_EXTERNAL_SKILLS: "1"
  OPENCODE_DISABLE_LSP_DOWNLOAD: "1"
  OPENCODE_DISABLE_MODELS_FETCH: "1"
  OPENCODE_DISABLE_PROJECT_CONFIG: "1"
# It runs the plugins in these whatever it is told.
hides: [.opencode, opencode.json, opencode.jsonc]
# Without these, each start tries to download a kit for writing plugins.
files:
  .config/opencode/node_modules/.keep: ""
  .config/opencode/package-lock.json: '{ "packages": { "": { "dependencies": { "@opencode-ai/plugin": "*" } } } }'
events:
  - { is: call, when: { /type: tool_use }, id: /part/callID, tool: /part/tool, text: /part/state/input }
  - { is: call-failed, when: { /part/state/status: error }, id: /part/callID }
  - { is: call-ended, when: { /type: tool_use }, id: /part/callID }
  - { is: answer, when: { /type: text }, text: /part/text }
  - { is: failure, when: { /type: error }, text: /error/data/message }
