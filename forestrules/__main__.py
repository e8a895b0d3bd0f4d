from forestrules.cli.main import main

main()
