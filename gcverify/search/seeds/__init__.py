"""The search for seeds with small decodable sets. docs/seed-search.md gives the methods."""
