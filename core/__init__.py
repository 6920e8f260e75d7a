"""Reading and analysing recordings, with no user interface."""
