"""The time until a round ends. docs/delay.md describes the methods."""
