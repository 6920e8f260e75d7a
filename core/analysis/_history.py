"""Branch stacks to paths, with loops folded."""
