"""The best seeds known, and the codes made from them."""
