"""A queried Profile in the formats of other tools."""
