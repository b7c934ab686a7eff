name: mcp-app-lint
description: Lint MCP Apps for security and protocol faults, and annotate the pull request
branding:
  icon: shield
  color: blue

inputs:
  paths:
    description: Directories, files or archives to check, one on each line
    default: .
  args:
    description: More options for `mcp-app-lint check`, separated by spaces
    default: ""
  sarif-file:
    description: Also write a SARIF report to this file, for code scanning
    default: ""
  program:
    description: An installed mcp-app-lint to run, in place of the action's own version
    default: ""

runs:
  using: composite
  steps:
    - id: install
      if: inputs.program == ''
      shell: bash
      run: '"$GITHUB_ACTION_PATH/packaging/action/install"'
      env:
        ACTION_REPOSITORY: ${{ github.action_repository }}
        ACTION_REF: ${{ github.action_ref }}
        GH_TOKEN: ${{ github.token }}
    - shell: bash
      run: '"$GITHUB_ACTION_PATH/packaging/action/check"'
      env:
        INPUT_PROGRAM: ${{ inputs.program || steps.install.outputs.program }}
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_SARIF_FILE: ${{ inputs.sarif-file }}
