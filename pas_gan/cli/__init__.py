"""The `pas-gan` command. Each subcommand is one module, which is imported only when it runs."""
