name: Set up settle
description: Installs a release of settle, after checking its checksum, and puts it on the PATH

inputs:
  version:
    description: A release, such as 0.1.0, or `latest`
    default: latest
  link:
    description: "`tofu`, `terraform` or both, with a space between: further names under which settle runs"
    default: ""
  repository:
    description: The OWNER/NAME whose releases are used. By default, that of this action
    default: ""

outputs:
  version:
    description: The release that was installed
    value: ${{ steps.setup.outputs.version }}

runs:
  using: composite
  steps:
    - id: setup
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/scripts/setup-action"
      env:
        SETUP_VERSION: ${{ inputs.version }}
        SETUP_LINK: ${{ inputs.link }}
        SETUP_REPOSITORY: ${{ inputs.repository || github.action_repository }}
