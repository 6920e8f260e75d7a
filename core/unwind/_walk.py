"""The unwinding loop."""
