description: A change to the database schema that puts existing data at risk. The migration, its callers and their tests land as one commit, once a person approves.
steps:
  - id: db
    stage: schema
    role: db
    group: migration
    goal: "Write the migration, and its way back, for: {goal}"
  - id: api
    stage: callers
    role: api
    group: migration
    goal: "Move the code to the new schema for: {goal}"
    dependsOn: [db]
  - id: tests
    stage: tests
    role: test
    group: migration
    goal: "Test the migration, on rows that exist already, for: {goal}"
    dependsOn: [api]
    acceptance:
      - manual: The migration is safe to run on real data
