# The agent is a script. Remove `agents` to use the coding agent that you have installed.
agents:
  default: {command: sh .scripted/agent.sh}

roles:
  ui: {paths: [index.html, style.css, src/page.js]}
  logic:
    goodAt: arithmetic and state, with no use of the DOM
    paths: [src/calculator.js]

# No task may make its own acceptance easier.
protected: [acceptance]
review: false
