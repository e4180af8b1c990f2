# Gates each package in ppe-gate/packages.yaml that a pull request changes.
name: Gate the packages

on:
  pull_request:

permissions:
  contents: read

concurrency:
  group: ppe-gate-${{ github.ref }}
  cancel-in-progress: true

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 2 # the merge, and the base that it was made on
          persist-credentials: false
          submodules: true

      - name: Static checks
        uses: %action
        with:
          changed-since: HEAD^1
          args: --max-resident 10k

      # A pull request from a fork or from Dependabot gets no key, so trials fail there with exit 4.
      - name: Trials
        uses: %action
        with:
          changed-since: HEAD^1
          model: %model
          require: gain
          max-spend: 5 # for each package
          args: %args
        env:
          %key: ${{ secrets.%key }}
