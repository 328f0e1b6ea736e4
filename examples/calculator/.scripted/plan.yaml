# The workflow gives the steps, their goals and their order. A task with a step's id fills that step in.
workflow: phased
tasks:
  - id: ui
    writes: [index.html, style.css]
  - id: logic
    role: logic
    writes: [src/calculator.js]
  - id: integrate
    role: ui
    writes: [index.html, src/page.js]
  - id: tests
    role: qa
    writes: [test]
  - id: accept
    acceptance:
      - run: node acceptance/run.js
