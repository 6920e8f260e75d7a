"""One module for each subcommand: its flags, and what it runs."""
