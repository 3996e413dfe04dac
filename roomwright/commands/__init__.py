"""What the subcommands do, apart from serving."""
