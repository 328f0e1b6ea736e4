version: "2"
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, exhaustive, gocritic, misspell, nilerr, nolintlint, revive, rowserrcheck, sqlclosecheck, unconvert, unparam, usestdlibvars]
  settings:
    exhaustive:
      default-signifies-exhaustive: true
    nolintlint:
      allow-unused: true # What staticcheck reports depends on its cache.
    misspell:
      ignore-rules: [cancelled, cancelling]
    depguard:
      rules:
        one-door-to-subprocesses:
          files: ["$all", "!$test", "!**/internal/proc/**", "!**/*test/*.go", "!**/bench/**", "!**/tools/**"]
          deny:
            - {pkg: os/exec, desc: start programs through internal/proc}
        rules-do-no-io:
          files: ["!$test", "**/internal/run/**", "**/internal/plan/**"]
          deny:
            - {pkg: os, desc: the rules are given all that they need}
            - {pkg: net, desc: the rules are given all that they need}
            - {pkg: database/sql, desc: the rules are given all that they need}
            - {pkg: math/rand, desc: the rules are given all that they need}
            - {pkg: crypto/rand, desc: the rules are given all that they need}
        model-sdks-stay-in-model:
          files: ["$all", "!$test", "!**/internal/model/**"]
          deny:
            - {pkg: github.com/anthropics, desc: they are slow to compile}
            - {pkg: github.com/openai, desc: they are slow to compile}
        cgo-stays-in-syntax:
          files: ["$all", "!$test", "!**/internal/syntax/**"]
          deny:
            - {pkg: github.com/tree-sitter, desc: a build without cgo must work}
        # Imports point downward: see the layers in docs/architecture.md.
        pure:
          list-mode: lax
          files: ["!$test", "**/internal/run/**", "**/internal/plan/**", "**/internal/workflow/**", "**/internal/report/**", "**/internal/commit/**", "**/internal/config/**", "**/internal/document/**", "**/internal/glob/**", "**/internal/fleet/**"]
          deny:
            - {pkg: github.com/symphony/symphony/internal, desc: a pure package imports only pure ones}
          allow:
            - github.com/symphony/symphony/internal/run
            - github.com/symphony/symphony/internal/plan
            - github.com/symphony/symphony/internal/workflow
            - github.com/symphony/symphony/internal/report
            - github.com/symphony/symphony/internal/commit
            - github.com/symphony/symphony/internal/config
            - github.com/symphony/symphony/internal/document
            - github.com/symphony/symphony/internal/glob
            - github.com/symphony/symphony/internal/fleet
            - github.com/symphony/symphony/internal/sandbox/host
        effects:
          list-mode: lax
          files: ["!$test", "**/internal/workspace/**", "**/internal/gate/**", "**/internal/toolchain/**", "**/internal/store/**", "**/internal/git/**", "**/internal/tmux/**", "**/internal/headers/**", "**/internal/proc/**", "**/internal/scratch/**", "**/internal/pinned/**", "**/internal/database/**", "**/internal/sandbox/**"]
          deny:
            - {pkg: github.com/symphony/symphony/internal, desc: that is a higher layer}
          allow:
            - github.com/symphony/symphony/internal/run
            - github.com/symphony/symphony/internal/plan
            - github.com/symphony/symphony/internal/config
            - github.com/symphony/symphony/internal/document
            - github.com/symphony/symphony/internal/glob
            - github.com/symphony/symphony/internal/fleet
            - github.com/symphony/symphony/internal/git
            - github.com/symphony/symphony/internal/proc
            - github.com/symphony/symphony/internal/scratch
            - github.com/symphony/symphony/internal/pinned
            - github.com/symphony/symphony/internal/database
            - github.com/symphony/symphony/internal/workspace
            - github.com/symphony/symphony/internal/gate
            - github.com/symphony/symphony/internal/tooltest
            - github.com/symphony/symphony/internal/sandbox
        code:
          files: ["!$test", "**/internal/codeview/**", "**/internal/contract/**", "**/internal/codemap/**", "**/internal/syntax/**", "**/internal/check/**", "**/internal/memory/**", "**/internal/model/**"]
          deny:
            - {pkg: github.com/symphony/symphony/internal/agent, desc: what knows the code knows no agent or log}
            - {pkg: github.com/symphony/symphony/internal/team, desc: what knows the code knows no agent or log}
            - {pkg: github.com/symphony/symphony/internal/brief, desc: what knows the code knows no agent or log}
            - {pkg: github.com/symphony/symphony/internal/role, desc: what knows the code knows no agent or log}
            - {pkg: github.com/symphony/symphony/internal/store, desc: what knows the code knows no agent or log}
        below-the-engine:
          files: ["!$test", "**/internal/codeview/**", "**/internal/contract/**", "**/internal/codemap/**", "**/internal/syntax/**", "**/internal/check/**", "**/internal/memory/**", "**/internal/model/**", "**/internal/agent/**", "**/internal/team/**", "**/internal/brief/**", "**/internal/role/**"]
          deny:
            - {pkg: github.com/symphony/symphony/internal/engine, desc: that is a higher layer}
        below-launch:
          files: ["!$test", "**/internal/codeview/**", "**/internal/contract/**", "**/internal/codemap/**", "**/internal/syntax/**", "**/internal/check/**", "**/internal/memory/**", "**/internal/model/**", "**/internal/agent/**", "**/internal/team/**", "**/internal/brief/**", "**/internal/role/**", "**/internal/engine/**", "**/internal/notify/**"]
          deny:
            - {pkg: github.com/symphony/symphony/internal/launch, desc: that is a higher layer}
        below-the-fronts:
          files: ["!$test", "**/internal/codeview/**", "**/internal/contract/**", "**/internal/codemap/**", "**/internal/syntax/**", "**/internal/check/**", "**/internal/memory/**", "**/internal/model/**", "**/internal/agent/**", "**/internal/team/**", "**/internal/brief/**", "**/internal/role/**", "**/internal/engine/**", "**/internal/notify/**", "**/internal/launch/**"]
          deny:
            - {pkg: github.com/symphony/symphony/internal/tui, desc: that is a higher layer}
            - {pkg: github.com/symphony/symphony/internal/doctor, desc: that is a higher layer}
            - {pkg: github.com/symphony/symphony/internal/demo, desc: that is a higher layer}
            - {pkg: github.com/symphony/symphony/internal/starter, desc: that is a higher layer}
            - {pkg: github.com/symphony/symphony/internal/schema, desc: that is a higher layer}
            - {pkg: github.com/symphony/symphony/internal/server, desc: that is a higher layer}
            - {pkg: github.com/symphony/symphony/internal/a2aserver, desc: that is a higher layer}
            - {pkg: github.com/symphony/symphony/internal/delivery, desc: that is a higher layer}
        below-the-command-line:
          files: ["**/internal/**", "!$test", "!**/internal/cli/**"]
          deny:
            - {pkg: github.com/symphony/symphony/internal/cli, desc: only cmd/symphony imports it}
  exclusions:
    presets: [std-error-handling]
issues:
  max-same-issues: 0
formatters:
  enable: [gofumpt]
