"""PEDCC experts as they predict and are stored: centres, the loss, heads and own networks."""
