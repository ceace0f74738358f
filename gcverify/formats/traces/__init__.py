"""Files of measured times, and of the models that are fitted to them."""
