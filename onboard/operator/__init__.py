"""The operator: approvals, orders, settings, and both ends of the messages that carry them."""
