program: gemini
install: npm install --global @google/gemini-cli
provider: google
protocols: [gemini]
# It hands chores such as summaries to small models of its own choosing.
substitute-model: true
args: ["--model={model}", --output-format=stream-json]
env:
  GOOGLE_GEMINI_BASE_URL: "{url}"
  GEMINI_API_KEY: "{token}"
  # An untrusted folder's settings, hooks and MCP servers are not loaded.
  GEMINI_CLI_TRUST_WORKSPACE: "false"
  GEMINI_CLI_NO_RELAUNCH: "true"
files:
  .gemini/settings.json: |
    {
      "security": {
        "auth": { "selectedType": "gemini-api-key" },
        "folderTrust": { "enabled": false }
      },
      "advanced": { "ignoreLocalEnv": true },
      "general": { "enableAutoUpdate": false },
      "privacy": { "usageStatisticsEnabled": false }
    }
  # An untrusted folder rules out --yolo, so a policy approves the tools.
  .gemini/policies/patchlock.toml: |
    [[rule]]
    toolName = "*"
    decision = "allow"
    allowRedirection = true
    priority = 900

    [[rule]]
    toolName = ["google_web_search", "web_fetch", "ask_user", "enter_plan_mode"]
    decision = "deny"
    priority = 901
events:
  - { is: call, when: { /type: tool_use }, id: /tool_id, tool: /tool_name, text: /parameters }
  - { is: call-failed, when: { /type: tool_result, /status: error }, id: /tool_id }
  - { is: call-ended, when: { /type: tool_result }, id: /tool_id }
  - { is: answer-part, when: { /type: message, /role: assistant }, text: /content }
  - { is: failure, when: { /type: result, /status: error }, text: /error/message }
