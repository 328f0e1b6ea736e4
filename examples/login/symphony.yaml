# The agent is a script. Remove `agents` to use the coding agent that you have installed.
agents:
  default: {command: sh .scripted/agent.sh, env: [API_CHANGES]}

roles:
  db: {paths: [packages/db]}
  api: {paths: [packages/api, packages/contract]}
  frontend: {paths: [packages/web]}
  test: {paths: [packages/*/test]}

# Two tasks may each add a line to a barrel file at once.
shared: [packages/db/src/index.ts]

# Setup and gates are left out: they are found from pnpm-lock.yaml and turbo.json.
review: false
