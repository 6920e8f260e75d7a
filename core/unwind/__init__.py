"""Call stacks from saved registers and stack bytes."""
