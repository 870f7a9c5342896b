from phylomds.cli.main import main

main()
