"""Links that ranks share: how messages are routed, what rounds take, and what they must."""
