name: Patchlock
description: Runs a coding agent in a sandbox, then scans, tests and pushes its patch in separate jobs.

inputs:
  step:
    description: "`propose`, `test`, `push`, `comment` (report without pushing) or `install` (only give the binary's path)."
    required: true
  api-key:
    description: The model's key. Only `propose` takes it.
  token:
    description: The token for the API and for git. It is never in a step that runs an agent or checks.
    default: ${{ github.token }}
  prompt:
    description: Instructions, placed before whatever the event asks.
  prompt-file:
    description: A file of the default branch that holds such instructions.
  command:
    description: A script to run in place of a model.
  untrusted-file:
    description: Files on the runner that the model reads as data, one a line.
  label:
    description: The label that starts a run [patchlock].
  allow-bots:
    description: The exact names of bots that may start a run. Needed by `propose`, `push` and `comment`.
  task:
    description: A name for the task's branch and comment, for `push` and `comment` [the workflow's name, or the issue's number].
  push-to:
    description: "`own-branch`, or `pull-request` to add a commit to the pull request that the task is about [own-branch]."
  approval:
    description: "`auto`, `required` or `never`: when `push` waits for `/patchlock approve` [auto]."
  journal-branch:
    description: A branch, such as `patchlock/journal`, to which `push` appends each receipt.
  handover:
    description: The output of that name from `propose`.
  artifact-id:
    description: The output of that name from `propose`.
  tested:
    description: The output of that name from `test`.
  bundle:
    description: A folder for the bundle. The action then neither uploads nor downloads it.
  install-agent:
    description: "`claude`, `codex`, `gemini` or `opencode`, optionally with `@VERSION`, for `propose`. No package script runs."
  binary:
    description: A Patchlock binary on the runner, used as it is and shown as unsigned.
  download-url:
    description: A mirror of the release files. The pinned digest still decides.

  # The flags of `patchlock run`. They win over .patchlock.yml; a list has one item a line.
  mode:
    description: "`fix`, `review` or `ask`. When given, a comment cannot choose another."
  check:
    description: Commands that must pass on the base plus the patch.
  setup:
    description: Commands that run first and may reach package hosts.
  agent:
    description: "`builtin`, `claude`, `codex`, `gemini`, `opencode` or a configured agent."
  role:
    description: A role of the repository, which narrows what the run may do.
  output-schema:
    description: A JSON Schema on the default branch that the answer must satisfy.
  provider:
    description: "`meta`, `openai`, `anthropic` or `google`."
  model:
    description: The model's id.
  base-url:
    description: A compatible server, with its `/v1`.
  protocol:
    description: The wire protocol.
  price:
    description: "`IN,OUT` in US dollars per million tokens."
  context-tokens:
    description: The size of the context window, for a model that is not known.
  allow-training:
    description: "`true` to accept a model whose provider trains on its traffic."
  budget-usd:
    description: The most that the run may spend.
  max-requests:
    description: The most model requests.
  max-repairs:
    description: How often the agent may answer a failed check or a refusal.
  timeout:
    description: The time for the whole run. Keep it below the job's.
  check-timeout:
    description: The time after which one check fails.
  max-processes:
    description: The most processes and threads in the sandbox.
  max-memory:
    description: The most memory in the sandbox.
  max-disk:
    description: The most that the sandbox may write.
  allow-path:
    description: Protected paths that the patch may change.
  accept-secret:
    description: Fingerprints of findings that are no secret.
  scope:
    description: Where changes are expected.
  withhold-on:
    description: Kinds of risk that withhold the patch.
  red-to-green:
    description: "`false` to skip running the checks without the fix."
  encrypt-to:
    description: Public keys for which the whole transcript is added, encrypted.
  sandbox:
    description: "`full` or `basic`."
  allow-host:
    description: Hosts that sandboxed commands may reach.
  allow-read:
    description: Paths on the runner that sandboxed commands may read.
  env:
    description: Variables for sandboxed commands, as `NAME` or `NAME=VALUE`.

outputs:
  outcome:
    description: As in `result.json`.
    value: ${{ steps.run.outputs.outcome || steps.fetch.outputs.outcome || steps.gate.outputs.outcome }}
  cost-usd:
    description: What the run spent.
    value: ${{ steps.run.outputs.cost-usd }}
  tree:
    description: The id of the tree that the patch makes.
    value: ${{ steps.run.outputs.tree }}
  patch-digest:
    description: The SHA-256 of the patch. Empty if there is none.
    value: ${{ steps.run.outputs.patch-digest || steps.gate.outputs.patch-digest }}
  manifest-digest:
    description: The SHA-256 of the manifest, which pins every byte of the bundle.
    value: ${{ steps.run.outputs.manifest-digest || steps.gate.outputs.manifest-digest }}
  answer:
    description: The agent's redacted answer, valid JSON under `output-schema`. Treat it as untrusted.
    value: ${{ steps.run.outputs.answer }}
  handover:
    description: For the later jobs. Empty if they have nothing to do.
    value: ${{ steps.run.outputs.handover || steps.fetch.outputs.handover || steps.gate.outputs.handover }}
  artifact-id:
    description: The artifact that holds the bundle, or after `push` the receipt.
    value: ${{ steps.upload.outputs.artifact-id || steps.gate.outputs.artifact-id }}
  tested:
    description: For the push job.
    value: ${{ steps.run.outputs.tested }}
  delivery:
    description: "`pushed`, `awaiting_approval` or `kept`."
    value: ${{ steps.run.outputs.delivery }}
  approval-digest:
    description: What `/patchlock approve` must name.
    value: ${{ steps.run.outputs.approval-digest }}
  commit:
    description: The commit that holds the patch.
    value: ${{ steps.run.outputs.commit }}
  pull-request-number:
    description: The task's pull request.
    value: ${{ steps.run.outputs.pull-request-number }}
  pull-request-url:
    description: Its address.
    value: ${{ steps.run.outputs.pull-request-url }}
  binary:
    description: The absolute path of the Patchlock binary.
    value: ${{ steps.install.outputs.binary }}

# Each step execs the binary, because the runner signals only the step's own process.
runs:
  using: composite
  steps:
    - name: Install Patchlock
      id: install
      shell: bash
      run: exec bash "$GITHUB_ACTION_PATH/install.sh"
      env:
        STEP: ${{ inputs.step }}
        CANDIDATE: ${{ inputs.binary }}
        DOWNLOAD_URL: ${{ inputs.download-url }}

    - name: Check who asked, and for what
      id: gate
      if: inputs.step == 'propose'
      shell: bash
      run: exec "$PATCHLOCK" github gate
      env:
        PATCHLOCK: ${{ steps.install.outputs.binary }}
        PATCHLOCK_WORK: ${{ steps.install.outputs.work }}
        GITHUB_TOKEN: ${{ inputs.token }}
        PATCHLOCK_INPUT_MODE: ${{ inputs.mode }}
        PATCHLOCK_INPUT_LABEL: ${{ inputs.label }}
        PATCHLOCK_INPUT_ALLOW_BOTS: ${{ inputs.allow-bots }}
        PATCHLOCK_INPUT_TASK: ${{ inputs.task }}
        PATCHLOCK_INPUT_BUNDLE: ${{ inputs.bundle }}

    - name: Fetch the code
      id: fetch
      if: steps.gate.outputs.proceed == 'true' || inputs.step == 'test'
      shell: bash
      run: exec "$PATCHLOCK" github fetch
      env:
        PATCHLOCK: ${{ steps.install.outputs.binary }}
        PATCHLOCK_WORK: ${{ steps.install.outputs.work }}
        GITHUB_TOKEN: ${{ inputs.token }}
        PATCHLOCK_INPUT_HANDOVER: ${{ steps.gate.outputs.handover || inputs.handover }}

    - name: Install the agent
      if: inputs.install-agent != '' && steps.gate.outputs.proceed == 'true'
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/../scripts/install-agent" "$AGENT" "$PATCHLOCK_WORK/agent"
      env:
        AGENT: ${{ inputs.install-agent }}
        PATCHLOCK_WORK: ${{ steps.install.outputs.work }}

    - name: Download the bundle
      if: inputs.artifact-id != '' && inputs.bundle == ''
      # The next step checks the bundle itself, and can tell people that it is missing.
      continue-on-error: true
      uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
      with:
        artifact-ids: ${{ inputs.artifact-id }}
        path: ${{ steps.install.outputs.work }}/bundle
        # An approval takes up the bundle of an earlier run.
        run-id: ${{ fromJSON(inputs.handover || '{}').run }}
        github-token: ${{ fromJSON(inputs.handover || '{}').run != github.run_id && inputs.token || '' }}

    - name: Run
      id: run
      if: steps.gate.outputs.proceed == 'true' || (inputs.step != 'propose' && inputs.step != 'install')
      shell: bash
      run: PATH=$PATCHLOCK_WORK/agent/bin:$PATH exec "$PATCHLOCK" github "$COMMAND"
      env:
        PATCHLOCK: ${{ steps.install.outputs.binary }}
        PATCHLOCK_WORK: ${{ steps.install.outputs.work }}
        COMMAND: ${{ inputs.step == 'test' && 'prepare' || inputs.step }}
        PATCHLOCK_API_KEY: ${{ inputs.step == 'propose' && inputs.api-key || '' }}
        GITHUB_TOKEN: ${{ (inputs.step == 'push' || inputs.step == 'comment') && inputs.token || '' }}
        PATCHLOCK_INPUT_PROMPT: ${{ inputs.prompt }}
        PATCHLOCK_INPUT_PROMPT_FILE: ${{ inputs.prompt-file }}
        PATCHLOCK_INPUT_COMMAND: ${{ inputs.command }}
        PATCHLOCK_INPUT_UNTRUSTED_FILE: ${{ inputs.untrusted-file }}
        PATCHLOCK_INPUT_LABEL: ${{ inputs.label }}
        PATCHLOCK_INPUT_ALLOW_BOTS: ${{ inputs.allow-bots }}
        PATCHLOCK_INPUT_TASK: ${{ inputs.task }}
        PATCHLOCK_INPUT_PUSH_TO: ${{ inputs.push-to }}
        PATCHLOCK_INPUT_APPROVAL: ${{ inputs.approval }}
        PATCHLOCK_INPUT_JOURNAL_BRANCH: ${{ inputs.journal-branch }}
        PATCHLOCK_INPUT_HANDOVER: ${{ steps.gate.outputs.handover || inputs.handover }}
        PATCHLOCK_INPUT_ARTIFACT_ID: ${{ inputs.artifact-id }}
        PATCHLOCK_INPUT_TESTED: ${{ inputs.tested }}
        PATCHLOCK_INPUT_BUNDLE: ${{ inputs.bundle }}
        PATCHLOCK_INPUT_MODE: ${{ inputs.mode }}
        PATCHLOCK_INPUT_CHECK: ${{ inputs.check }}
        PATCHLOCK_INPUT_SETUP: ${{ inputs.setup }}
        PATCHLOCK_INPUT_AGENT: ${{ inputs.agent }}
        PATCHLOCK_INPUT_ROLE: ${{ inputs.role }}
        PATCHLOCK_INPUT_OUTPUT_SCHEMA: ${{ inputs.output-schema }}
        PATCHLOCK_INPUT_PROVIDER: ${{ inputs.provider }}
        PATCHLOCK_INPUT_MODEL: ${{ inputs.model }}
        PATCHLOCK_INPUT_BASE_URL: ${{ inputs.base-url }}
        PATCHLOCK_INPUT_PROTOCOL: ${{ inputs.protocol }}
        PATCHLOCK_INPUT_PRICE: ${{ inputs.price }}
        PATCHLOCK_INPUT_CONTEXT_TOKENS: ${{ inputs.context-tokens }}
        PATCHLOCK_INPUT_ALLOW_TRAINING: ${{ inputs.allow-training }}
        PATCHLOCK_INPUT_BUDGET_USD: ${{ inputs.budget-usd }}
        PATCHLOCK_INPUT_MAX_REQUESTS: ${{ inputs.max-requests }}
        PATCHLOCK_INPUT_MAX_REPAIRS: ${{ inputs.max-repairs }}
        PATCHLOCK_INPUT_TIMEOUT: ${{ inputs.timeout }}
        PATCHLOCK_INPUT_CHECK_TIMEOUT: ${{ inputs.check-timeout }}
        PATCHLOCK_INPUT_MAX_PROCESSES: ${{ inputs.max-processes }}
        PATCHLOCK_INPUT_MAX_MEMORY: ${{ inputs.max-memory }}
        PATCHLOCK_INPUT_MAX_DISK: ${{ inputs.max-disk }}
        PATCHLOCK_INPUT_ALLOW_PATH: ${{ inputs.allow-path }}
        PATCHLOCK_INPUT_ACCEPT_SECRET: ${{ inputs.accept-secret }}
        PATCHLOCK_INPUT_SCOPE: ${{ inputs.scope }}
        PATCHLOCK_INPUT_WITHHOLD_ON: ${{ inputs.withhold-on }}
        PATCHLOCK_INPUT_RED_TO_GREEN: ${{ inputs.red-to-green }}
        PATCHLOCK_INPUT_ENCRYPT_TO: ${{ inputs.encrypt-to }}
        PATCHLOCK_INPUT_SANDBOX: ${{ inputs.sandbox }}
        PATCHLOCK_INPUT_ALLOW_HOST: ${{ inputs.allow-host }}
        PATCHLOCK_INPUT_ALLOW_READ: ${{ inputs.allow-read }}
        PATCHLOCK_INPUT_ENV: ${{ inputs.env }}

    - name: Upload the bundle or the receipt
      id: upload
      if: ${{ !cancelled() && steps.run.outputs.upload != '' && inputs.bundle == '' }}
      uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
      with:
        name: ${{ steps.run.outputs.upload-name }}
        path: ${{ steps.run.outputs.upload }}
        if-no-files-found: error
