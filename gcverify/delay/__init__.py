"""The time until a round ends. docs/methods/delay.md describes the methods."""
