version: "2"
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, exhaustive, gocritic, misspell, nilerr, nolintlint, revive, rowserrcheck, sqlclosecheck, unconvert, unparam, usestdlibvars]
  settings:
    exhaustive:
      default-signifies-exhaustive: true
    misspell:
      ignore-rules: [cancelled, cancelling]
    depguard:
      rules:
        one-door-to-subprocesses:
          files: ["$all", "!$test", "!**/internal/proc/**", "!**/*test/*.go", "!**/bench/**"]
          deny:
            - {pkg: os/exec, desc: start programs through internal/proc}
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofumpt]
