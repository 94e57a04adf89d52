from dfest_cli.cli import main

main(prog_name="dfest")
