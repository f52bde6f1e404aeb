/* The subcommands, in the order of the help. */
CLI_COMMAND(info)
CLI_COMMAND(run)
CLI_COMMAND(test)
CLI_COMMAND(bench)
CLI_COMMAND(help)
