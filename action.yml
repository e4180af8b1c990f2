name: ppe-eval gate
description: Test whether a skill, an AGENTS.md or an MCP server earns its tokens.

inputs:
  package:
    description: The skill folder, instruction file, MCP file, or a folder of these. Without one, all in ppe-gate/packages.yaml.
    default: ""
  changed-since:
    description: A git commit. Of the listed packages, only those that changed since then are gated.
    default: ""
  tasks:
    description: The task file of `package`. Without tasks, or a model or agent for them, only the static checks run.
    default: ""
  model:
    description: anthropic/NAME, openai/NAME or openai-chat/NAME. Give its key in the step's env.
    default: ""
  agent:
    description: Your own harness's command, in place of a model.
    default: ""
  against:
    description: An older version of the package to compare with.
    default: ""
  require:
    description: gain or no-harm.
    default: ""
  on-inconclusive:
    description: fail or warn.
    default: ""
  max-spend:
    description: The most to spend, in USD.
    default: ""
  args:
    description: More options of `ppe-eval gate`, split at spaces and line ends. No shell reads them.
    default: ""

outputs:
  verdict:
    description: helps, harms, no-gain, inconclusive or static. One word for each package, with spaces between.
    value: ${{ steps.gate.outputs.verdict }}
  junit:
    description: The path of the JUnit file, which quotes no answer. For listed packages, a pattern of paths.
    value: ${{ steps.gate.outputs.junit }}
  folder:
    description: The folder of all results. Its HTML and JSON quote the model's answers.
    value: ${{ steps.gate.outputs.folder }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.12"
        update-environment: false

    - name: Install ppe-eval
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/ppe-eval"
        "$RUNNER_TEMP/ppe-eval/bin/pip" install --quiet \
          --constraint "$GITHUB_ACTION_PATH/constraints.txt" "${GITHUB_ACTION_PATH}[mcp]"

    - name: Run the gate
      id: gate
      shell: bash
      env:
        GATE_PACKAGE: ${{ inputs.package }}
        GATE_CHANGED_SINCE: ${{ inputs.changed-since }}
        GATE_TASKS: ${{ inputs.tasks }}
        GATE_MODEL: ${{ inputs.model }}
        GATE_AGENT: ${{ inputs.agent }}
        GATE_AGAINST: ${{ inputs.against }}
        GATE_REQUIRE: ${{ inputs.require }}
        GATE_ON_INCONCLUSIVE: ${{ inputs.on-inconclusive }}
        GATE_MAX_SPEND: ${{ inputs.max-spend }}
        GATE_ARGS: ${{ inputs.args }}
      run: |
        bin="$RUNNER_TEMP/ppe-eval/bin"
        out="$(mktemp -d "$RUNNER_TEMP/gate.XXXXXX")"
        read -r -d '' -a options <<< "$GATE_ARGS" || true
        add() { if [ -n "$2" ]; then options+=("$1=$2"); fi; }
        if [ -n "$GATE_PACKAGE" ]; then
          trials="$GATE_TASKS" subject=(-- "$GATE_PACKAGE") junit="$out/junit.xml"
        else
          trials="$GATE_MODEL$GATE_AGENT" subject=(--all) junit="$out/*/junit.xml"
        fi
        if [ -z "$trials" ]; then options+=(--static); fi
        add --changed-since "$GATE_CHANGED_SINCE"
        add --tasks "$GATE_TASKS"
        add --model "$GATE_MODEL"
        add --agent "$GATE_AGENT"
        add --against "$GATE_AGAINST"
        add --require "$GATE_REQUIRE"
        add --on-inconclusive "$GATE_ON_INCONCLUSIVE"
        add --max-spend "$GATE_MAX_SPEND"
        code=0
        "$bin/ppe-eval" gate "${options[@]}" --out "$out" "${subject[@]}" || code=$?
        verdicts=()
        for results in "$out/results.json" "$out"/*/results.json; do
          [ -f "$results" ] || continue
          verdicts+=("$("$bin/python" -I -c 'import json, sys; print(json.load(sys.stdin)["verdict"])' < "$results")")
        done
        printf 'verdict=%s\njunit=%s\nfolder=%s\n' "${verdicts[*]}" "$junit" "$out" >> "$GITHUB_OUTPUT"
        exit "$code"
