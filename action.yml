name: compilewatch
description: Says on each pull request whether CI got slower and why, with no server. See docs/action.md.
branding:
  icon: activity
  color: blue

inputs:
  token:
    description: The token that reads runs and writes the comment and status.
    default: ${{ github.token }}
  comment:
    description: When to comment. One of always, changes or off.
    default: always
  gate:
    description: Whether a regression fails the commit status, or a list of what does, as for `--fail-on`.
    default: "false"
  workflows:
    description: Which workflows to read, as a pattern a line. Empty reads all.
    default: ""
  days:
    description: How far back a new history goes.
    default: "30"
  max-requests:
    description: The most requests that one run spends on syncing.
    default: "300"
  max-seconds:
    description: The longest that one run spends on syncing.
    default: "240"
  retention-days:
    description: How long GitHub keeps a saved history.
    default: "30"

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
      with:
        python-version: "3.13"
        update-environment: false

    - id: install
      name: Install compilewatch
      shell: bash
      working-directory: ${{ runner.temp }}
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        SERVER_ONLY: amqp|billiard|celery|click|gunicorn|kombu|prompt-toolkit|psycopg|redis|vine|wcwidth
      # A `workflow_run` may not save to the Actions cache, so the install itself must be quick: uv, and nothing built.
      # Outside GitHub's own runners, Python needs to be told where its library is.
      run: |
        export LD_LIBRARY_PATH="${PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        "$PYTHON" -m pip install --quiet --disable-pip-version-check --no-compile --no-deps --upgrade --target compilewatch/uv uv==0.14.0
        compilewatch/uv/bin/uv venv --quiet --clear --python "$PYTHON" compilewatch/venv
        grep -vE "^($SERVER_ONLY)[=-]" "$GITHUB_ACTION_PATH/requirements.txt" |
          compilewatch/uv/bin/uv pip sync --quiet --python compilewatch/venv/bin/python -
        source="$GITHUB_ACTION_PATH:$GITHUB_ACTION_PATH/recorder/src"
        printf '#!/bin/bash\nLD_LIBRARY_PATH=%q PYTHONPATH=%q exec %q -P -m compilewatch "$@"\n' \
          "$LD_LIBRARY_PATH" "$source" "$PWD/compilewatch/venv/bin/python" >compilewatch/venv/bin/compilewatch
        chmod +x compilewatch/venv/bin/compilewatch

    - id: prepare
      name: Restore the history, and sync
      shell: bash
      working-directory: ${{ runner.temp }}/compilewatch
      env:
        COMPILEWATCH_HOME: ${{ runner.temp }}/compilewatch/home
        DATABASE_URL: ""
        GITHUB_TOKEN: ${{ inputs.token }}
        INPUT_COMMENT: ${{ inputs.comment }}
        INPUT_GATE: ${{ inputs.gate }}
        INPUT_WORKFLOWS: ${{ inputs.workflows }}
        INPUT_DAYS: ${{ inputs.days }}
        INPUT_MAX_REQUESTS: ${{ inputs.max-requests }}
        INPUT_MAX_SECONDS: ${{ inputs.max-seconds }}
      run: venv/bin/compilewatch action prepare

    - id: pages
      name: Upload the pull requests' pages
      if: ${{ !cancelled() && steps.prepare.outputs.restored == 'true' }}
      continue-on-error: true
      uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
      with:
        name: compilewatch-pages
        path: ${{ runner.temp }}/compilewatch/pages
        if-no-files-found: ignore
        retention-days: 7
        overwrite: true

    - id: finish
      name: Comment, and write the summary
      if: ${{ !cancelled() && steps.prepare.outputs.restored == 'true' }}
      shell: bash
      working-directory: ${{ runner.temp }}/compilewatch
      env:
        COMPILEWATCH_HOME: ${{ runner.temp }}/compilewatch/home
        DATABASE_URL: ""
        GITHUB_TOKEN: ${{ inputs.token }}
        INPUT_PAGES_URL: ${{ steps.pages.outputs.artifact-url }}
      run: venv/bin/compilewatch action finish

    - id: history
      name: Save the history
      if: ${{ !cancelled() && steps.finish.outputs.saved == 'true' }}
      uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
      with:
        name: compilewatch-history
        path: ${{ runner.temp }}/compilewatch/compilewatch.backup
        if-no-files-found: error
        retention-days: ${{ inputs.retention-days }}
        compression-level: 0
        overwrite: true
