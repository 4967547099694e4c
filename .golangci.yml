version: "2"

run:
  build-tags: [node]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - misspell
    - nilerr
    - nolintlint
    - unconvert
    - usestdlibvars
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        cores-are-pure:
          files:
            - "**/api/**"
            - "**/internal/calendar/**"
            - "**/internal/certificate/**"
            - "**/internal/compat/**"
            - "**/internal/excerpt/**"
            - "**/internal/globalenv/**"
            - "**/internal/lastrun/**"
            - "**/internal/merge/**"
            - "**/internal/offering/**"
            - "**/internal/planner/**"
            - "**/internal/warmup/**"
            - "**/internal/workload/**"
            - "!$test"
          deny:
            - {pkg: sigs.k8s.io/controller-runtime, desc: a core takes a snapshot and reads no cluster}
            - {pkg: k8s.io/client-go, desc: a core takes a snapshot and reads no cluster}
            - {pkg: k8s.io/utils/clock, desc: a core is told the time}
            - {pkg: github.com/podtide/podtide/internal/cloud, desc: a core calls no cloud}
        imports-run-one-way:
          files: ["**/internal/**", "!**/internal/cli/**", "!**/internal/serve/**", "!$test"]
          deny:
            - {pkg: github.com/podtide/podtide/controllers, desc: only the edges import an edge}
            - {pkg: github.com/podtide/podtide/webhook, desc: only the edges import an edge}
            - {pkg: github.com/podtide/podtide/internal/cli, desc: only the edges import an edge}
        opa-stays-in-policy:
          files: ["$all", "!**/internal/policy/**", "!$test"]
          deny:
            - {pkg: github.com/open-policy-agent/opa, desc: internal/policy is the only importer of OPA}
        sdks-stay-in-cloud:
          files: ["$all", "!**/internal/cloud/**", "!$test"]
          deny:
            - {pkg: github.com/aws, desc: internal/cloud holds the only importers of cloud SDKs}
            - {pkg: github.com/Azure, desc: internal/cloud holds the only importers of cloud SDKs}
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/podtide/podtide]
