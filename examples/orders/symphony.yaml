roles:
  support:
    goodAt: looking up customers' orders, and opening tickets about them
    readOnly: true
    tools: [lookup_order, open_ticket]

tools:
  lookup_order:
    description: Shows when an order was promised and delivered, and today's date.
    params: {order: The order's number}
    run: ./tools/lookup_order.sh
  open_ticket:
    description: Opens a ticket about a late order. Give the order's number as the key.
    params: {order: The order's number}
    run: ./tools/open_ticket.sh
    env: [TICKETS]
    idempotent: true
    unconfined: true   # It writes outside the workspace.

# There is no code to test or review.
gates: []
review: false
