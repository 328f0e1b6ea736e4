description: A change of structure that keeps behaviour. Tests pin the behaviour first.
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
