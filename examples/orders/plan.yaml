tasks:
  - id: order
    role: support
    goal: Look up order 1042, and open a ticket only if it is late
    acceptance:
      - anyOf: [Ticket opened, No ticket needed]
