"""Certificates that a task order is best. docs/methods/order-certificates.md has the proof.

`writing` makes them. The other files check them, and use neither a search nor the delay package.
"""

KIND = "task-order-certificate"
VERSION = 1
