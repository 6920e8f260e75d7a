"""Finding a binary, and naming the addresses in it."""
