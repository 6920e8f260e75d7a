"""The command line, the screens and the background loader."""
