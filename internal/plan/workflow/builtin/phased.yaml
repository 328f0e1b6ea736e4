description: Something large and new, with an interface and logic behind it. The two are built at the same time, then joined, tested and accepted.
steps:
  - id: ui
    stage: build
    role: ui
    goal: "Build the interface, without its logic, for: {goal}"
  - id: logic
    stage: build
    goal: "Build the logic, without any interface, for: {goal}"
  - id: integrate
    stage: integration
    goal: "Join the interface to the logic for: {goal}"
    dependsOn: [ui, logic]
  - id: tests
    stage: tests
    role: test
    goal: "Write the tests for: {goal}"
    dependsOn: [integrate]
  - id: accept
    stage: acceptance
    role: qa
    goal: "Try it as a user would, and fix what fails: {goal}"
    dependsOn: [tests]
