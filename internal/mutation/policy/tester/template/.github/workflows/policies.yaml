# Set the variable PODTIDE_REPOSITORY to your copy of Podtide's source, and PODTIDE_REF to the version that you run.
name: policies
on: [push, pull_request]
permissions: {contents: read}
jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/checkout@v4
        with:
          repository: ${{ vars.PODTIDE_REPOSITORY }}
          ref: ${{ vars.PODTIDE_REF }}
          path: .podtide
      - uses: actions/setup-go@v5
        with: {go-version-file: .podtide/go.mod, cache-dependency-path: .podtide/go.sum}
      - run: go -C .podtide install ./cmd/podtide
      - run: podtide policy check
      - run: podtide policy test
