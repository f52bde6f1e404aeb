/* The subcommands, in the order of the help. */
CLI_COMMAND(info)
CLI_COMMAND(run)
CLI_COMMAND(grad)
CLI_COMMAND(train)
CLI_COMMAND(test)
CLI_COMMAND(bench)
CLI_COMMAND(help)
