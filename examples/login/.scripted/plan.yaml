tasks:
  - id: contract
    role: api
    goal: Define the request and reply of POST /api/login
    writes: [packages/contract/src]
  - id: users
    role: db
    goal: Keep users, with hashed passwords
    writes: [packages/db/src/users.ts, packages/db/src/index.ts]
  - id: sessions
    role: db
    goal: Keep sessions that expire
    writes: [packages/db/src/sessions.ts, packages/db/src/index.ts]
  - id: endpoint
    role: api
    goal: Implement POST /api/login
    dependsOn: [contract, users, sessions]
    writes: [packages/api/src]
    group: backend
  - id: endpoint-tests
    role: test
    goal: Test that POST /api/login refuses all but the right password
    dependsOn: [contract, users]
    writes: [packages/api/test]
    group: backend
  - id: form
    role: frontend
    goal: Submit the login form, and keep the session's token
    dependsOn: [contract]
    writes: [packages/web/src]
  - id: journey
    role: test
    goal: Test logging in, from the form through the API to the tables
    dependsOn: [endpoint, form]
    writes: [packages/web/test]
