"""Key bindings, with the words that the footer, the help and the command palette all show."""

from textual.binding import Binding


def key(keys: str, action: str, does: str, footer: str = "") -> Binding:
    """`keys` are Textual's names, apart by commas. Only a binding with `footer` text is in the footer."""
    return Binding(keys, action, footer or does, show=bool(footer), tooltip=does)
