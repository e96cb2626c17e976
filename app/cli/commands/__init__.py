"""The subcommands of `medley`, a module for each group."""
