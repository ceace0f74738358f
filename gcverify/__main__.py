from gcverify.cli.main import main

main()
