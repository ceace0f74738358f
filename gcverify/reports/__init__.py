"""The generated reports: the claims of the sources, seeds, orders and collectives."""
