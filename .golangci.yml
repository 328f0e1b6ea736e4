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
          files: ["!$test", "**/internal/run/**", "**/internal/plan/**", "**/internal/change/**"]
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
          files: ["$all", "!$test", "!**/internal/codemap/syntax/**"]
          deny:
            - {pkg: github.com/tree-sitter, desc: a build without cgo must work}
        # Imports point downward: see the layers in docs/architecture.md.
        basics:
          list-mode: lax
          files: ["!$test", "**/internal/change/**", "**/internal/document/**", "**/internal/english/**", "**/internal/glob/**", "**/internal/highlight/**", "**/internal/noise/**", "**/internal/panics/**", "**/internal/union/**"]
          deny: [{pkg: github.com/symphony/symphony/internal, desc: it is in a higher layer}]
          allow:
            - github.com/symphony/symphony/internal/change
            - github.com/symphony/symphony/internal/document
            - github.com/symphony/symphony/internal/english
            - github.com/symphony/symphony/internal/glob
            - github.com/symphony/symphony/internal/panics
        rules-and-formats:
          list-mode: lax
          files: ["!$test", "**/internal/config/**", "**/internal/plan/**", "**/internal/report/**", "**/internal/run/**"]
          deny: [{pkg: github.com/symphony/symphony/internal, desc: pure packages import only pure packages}]
          allow:
            - github.com/symphony/symphony/internal/change
            - github.com/symphony/symphony/internal/document
            - github.com/symphony/symphony/internal/english
            - github.com/symphony/symphony/internal/glob
            - github.com/symphony/symphony/internal/panics
            - github.com/symphony/symphony/internal/union
            - github.com/symphony/symphony/internal/config
            - github.com/symphony/symphony/internal/plan
            - github.com/symphony/symphony/internal/report
            - github.com/symphony/symphony/internal/run
            - github.com/symphony/symphony/internal/proc/sandbox/host
        effects:
          files: ["!$test", "**/internal/git/**", "**/internal/proc/**", "**/internal/store/**", "**/internal/workspace/**"]
          deny:
            - {pkg: github.com/symphony/symphony/internal/check, desc: it is in a higher layer}
            - {pkg: github.com/symphony/symphony/internal/codemap, desc: it is in a higher layer}
            - {pkg: github.com/symphony/symphony/internal/memory, desc: it is in a higher layer}
            - {pkg: github.com/symphony/symphony/internal/model, desc: it is in a higher layer}
            - {pkg: github.com/symphony/symphony/internal/agent, desc: it is in a higher layer}
            - {pkg: github.com/symphony/symphony/internal/engine, desc: it is in a higher layer}
            - {pkg: github.com/symphony/symphony/internal/app, desc: it is in a higher layer}
            - {pkg: github.com/symphony/symphony/internal/delivery, desc: it is in a higher layer}
            - {pkg: github.com/symphony/symphony/internal/server, desc: it is in a higher layer}
            - {pkg: github.com/symphony/symphony/internal/cli, desc: it is in a higher layer}
        code-and-models:
          files: ["!$test", "**/internal/check/**", "**/internal/codemap/**", "**/internal/memory/**", "**/internal/model/**"]
          deny:
            - {pkg: github.com/symphony/symphony/internal/agent, desc: it is in a higher layer}
            - {pkg: github.com/symphony/symphony/internal/engine, desc: it is in a higher layer}
            - {pkg: github.com/symphony/symphony/internal/app, desc: it is in a higher layer}
            - {pkg: github.com/symphony/symphony/internal/delivery, desc: it is in a higher layer}
            - {pkg: github.com/symphony/symphony/internal/server, desc: it is in a higher layer}
            - {pkg: github.com/symphony/symphony/internal/cli, desc: it is in a higher layer}
        agents:
          files: ["!$test", "**/internal/agent/**"]
          deny:
            - {pkg: github.com/symphony/symphony/internal/engine, desc: it is in a higher layer}
            - {pkg: github.com/symphony/symphony/internal/app, desc: it is in a higher layer}
            - {pkg: github.com/symphony/symphony/internal/delivery, desc: it is in a higher layer}
            - {pkg: github.com/symphony/symphony/internal/server, desc: it is in a higher layer}
            - {pkg: github.com/symphony/symphony/internal/cli, desc: it is in a higher layer}
        engine:
          files: ["!$test", "**/internal/engine/**"]
          deny:
            - {pkg: github.com/symphony/symphony/internal/app, desc: it is in a higher layer}
            - {pkg: github.com/symphony/symphony/internal/delivery, desc: it is in a higher layer}
            - {pkg: github.com/symphony/symphony/internal/server, desc: it is in a higher layer}
            - {pkg: github.com/symphony/symphony/internal/cli, desc: it is in a higher layer}
        app:
          files: ["!$test", "**/internal/app/**"]
          deny:
            - {pkg: github.com/symphony/symphony/internal/delivery, desc: it is in a higher layer}
            - {pkg: github.com/symphony/symphony/internal/server, desc: it is in a higher layer}
            - {pkg: github.com/symphony/symphony/internal/cli, desc: it is in a higher layer}
        server-and-delivery:
          files: ["!$test", "**/internal/server/**", "**/internal/delivery/**"]
          deny:
            - {pkg: github.com/symphony/symphony/internal/cli, desc: it is in a higher layer}
        # These keep neighbours apart.
        rules-know-no-views:
          files: ["!$test", "**/internal/run/**", "**/internal/plan/**", "**/internal/config/**"]
          deny:
            - {pkg: github.com/symphony/symphony/internal/report, desc: views are built on the rules}
        only-change-types:
          files: ["!$test", "**/internal/git/**", "**/internal/workspace/**", "**/internal/codemap/**"]
          deny:
            - {pkg: github.com/symphony/symphony/internal/run, desc: use the types of package change}
        only-the-engine-and-above-use-the-store:
          files: ["!$test", "**/internal/git/**", "**/internal/proc/**", "**/internal/workspace/**", "**/internal/check/**", "**/internal/codemap/**", "**/internal/memory/**", "**/internal/model/**", "**/internal/agent/**"]
          deny:
            - {pkg: github.com/symphony/symphony/internal/store$, desc: the caller reads the log}
        front-ends-use-app:
          files: ["!$test", "**/internal/cli/**", "**/internal/server/**", "**/internal/delivery/**", "!**/internal/cli/doctor/**"]
          deny:
            - {pkg: github.com/symphony/symphony/internal/engine$, desc: ask package app}
  exclusions:
    presets: [std-error-handling]
issues:
  max-same-issues: 0
formatters:
  enable: [gofumpt]
