"""Example plugins for Recuerda, one file each. They are installed as the package `recuerda_examples`."""
