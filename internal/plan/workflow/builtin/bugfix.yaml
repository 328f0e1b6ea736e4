description: A bug whose cause is still unknown after reading the code. One agent writes a test that shows it, and another fixes it. If the cause is clear, plan one task instead.
steps:
  - id: reproduce
    stage: reproduce
    role: test
    group: bugfix
    goal: "Write a test that fails because of this bug: {goal}"
    background: Do not fix the bug. If you cannot make it happen, change nothing, and end your answer with the words NOT REPRODUCED.
  - id: fix
    stage: fix
    group: bugfix
    goal: "Fix the cause of: {goal}"
    constraints: [Make the new test pass without changing it]
    dependsOn: [reproduce]
    when: {task: reproduce, says: NOT REPRODUCED, not: true}
  - id: ask
    stage: fix
    role: qa
    goal: "Say what was tried, and what is needed to reproduce: {goal}"
    dependsOn: [reproduce]
    when: {task: reproduce, says: NOT REPRODUCED}
    acceptance:
      - manual: The bug could not be reproduced, so nothing is fixed
