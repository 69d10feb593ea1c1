"""The `torpor` command. It shares no code with the firmware."""

__version__ = "0.1.0"
