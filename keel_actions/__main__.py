from keel_actions.cli.main import command

command()
