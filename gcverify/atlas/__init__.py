"""The best seeds and task orders known, each stored once, and the codes made from them."""
