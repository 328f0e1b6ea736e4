description: A large change of structure, in code that has too few tests. Tests pin the behaviour first. For a rename, a move or well-tested code, plan one task instead.
steps:
  - id: pin
    stage: pin
    role: test
    goal: "Pin today's behaviour with tests, ahead of: {goal}"
    background: The tests must pass on the code as it is. Where it is covered already, change nothing and say so.
  - id: refactor
    stage: refactor
    goal: "{goal}"
    constraints:
      - Change no behaviour
      - Change tests only to follow new names and places
    dependsOn: [pin]
    acceptance:
      - judge: The change alters structure, and no behaviour
