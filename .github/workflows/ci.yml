name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  linux:
    runs-on: ubuntu-latest
    container:
      image: python:3.11-bookworm # Debian 12 packages searx
      options: --privileged # for Wine's chroot and namespaces
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 20
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
          micromamba-binary-path: /usr/local/bin/micromamba
      # The checkout belongs to the runner's user, and the container runs as root.
      - run: git config --system --add safe.directory '*'
      - run: bash .ci/run
      - uses: actions/upload-artifact@v5
        if: ${{ !cancelled() }}
        with:
          name: audit
          path: dist/audit/

  desktop:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.14"
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - run: npm install --global pnpm@10.34.11
      - run: python tasks.py test -q -n auto

  # The `audit` branch holds dsh-vet's report for main, and badge.json for a shields.io endpoint badge.
  # It runs after a failure too, so that the badge never keeps a better grade than main has.
  publish-audit:
    needs: linux
    if: ${{ !cancelled() && github.event_name == 'push' }}
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
      - run: git switch --orphan audit
      - uses: actions/download-artifact@v5
        with:
          name: audit
      - run: |
          git add report.json badge.json
          git -c user.name='github-actions[bot]' -c user.email='github-actions[bot]@users.noreply.github.com' \
            commit --message "Audit $GITHUB_SHA"
          git push --force origin audit
