description: A large feature with much work in each of storage, API and interface. The contract lands first, then its provider, its consumer and their tests are written at the same time.
steps:
  - id: contract
    stage: contract
    role: architect
    goal: "Define the contract for: {goal}"
    background: Write only the interfaces that the other tasks will share, such as operations, types and tables. Implement nothing.
  - id: db
    stage: build
    role: db
    goal: "Add the schema and data access for: {goal}"
    background: If the contract needs no storage, change nothing and say so.
    dependsOn: [contract]
  - id: api
    stage: build
    role: api
    group: backend
    goal: "Implement the contract's operations for: {goal}"
    dependsOn: [contract]
  - id: frontend
    stage: build
    role: frontend
    goal: "Build the interface, against the contract, for: {goal}"
    background: The API is being written at the same time, so rely on the contract alone.
    dependsOn: [contract]
  - id: tests
    stage: build
    role: test
    group: backend
    goal: "Test the contract's operations for: {goal}"
    background: The code is being written at the same time, and lands with your tests. Work from the contract.
    dependsOn: [contract]
  - id: review
    stage: review
    role: qa
    goal: "Check that the parts work together, and fix what does not, for: {goal}"
    dependsOn: [db, api, frontend, tests]
