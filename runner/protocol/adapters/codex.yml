program: codex
install: npm install --global @openai/codex
provider: openai
protocols: [responses]
args:
  - exec
  - --model={model}
  - --json
  - --ephemeral
  - --skip-git-repo-check
  - --ignore-rules
  - --dangerously-bypass-approvals-and-sandbox
  - "-"
env:
  PATCHLOCK_GATEWAY_TOKEN: "{token}"
files:
  .codex/config.toml: |
    model_provider = "patchlock"
    web_search = "disabled"
    check_for_update_on_startup = false
    # The task already holds the base commit's AGENTS.md.
    project_doc_max_bytes = 0

    [model_providers.patchlock]
    name = "Patchlock"
    base_url = "{url}/v1"
    env_key = "PATCHLOCK_GATEWAY_TOKEN"
    wire_api = "responses"

    [analytics]
    enabled = false

    [features]
    apps = false
    hooks = false
    plugins = false
events:
  - { is: call, when: { /item/type: command_execution }, id: /item/id, tool: /item/type, text: /item }
  - { is: call, when: { /item/type: file_change }, id: /item/id, tool: /item/type, text: /item/changes/0 }
  - { is: call-failed, when: { /item/status: failed }, id: /item/id }
  - { is: call-ended, when: { /type: item.completed }, id: /item/id }
  - { is: answer, when: { /item/type: agent_message }, text: /item/text }
  - { is: failure, when: { /type: turn.failed }, text: /error/message }
