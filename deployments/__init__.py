"""The ways to start a flow: the command line, `serve` and work pools."""
